#include "formats/tiff/tiff_inventory.h"

#include "core/array/text.h"
#include "core/store/files.h"
#include "formats/ome/ome_xml.h"
#include "formats/tiff/acquisition_blocks.h"
#include "formats/tiff/edit_leftovers.h"
#include "formats/tiff/ome_description.h"
#include "formats/tiff/other_tags.h"

#include <algorithm>
#include <array>
#include <cmath>

namespace dicer::tiff {
namespace {

struct ComparedPage {
    size_t array = 0; // among those that were compared
    TiffPage page;
    bool is_dicers = false;
};

// What was compared in one file.
struct Compared {
    std::map<int64_t, ComparedPage> pages; // by directory
    std::vector<ByteRange> implied_planes;
};

// Whether each side is the full one's at one scale, however that was rounded.
bool has_proportions_of(int64_t width, int64_t height, const PixelFormat& full) {
    const double skew = std::abs(static_cast<double>(width) * static_cast<double>(full.height) -
                                 static_cast<double>(height) * static_cast<double>(full.width));
    return width <= full.width && height <= full.height &&
           (width < full.width || height < full.height) &&
           skew <= static_cast<double>(full.width + full.height);
}

// The files of one set repeat its OME-XML, each under its own UUID.
std::string without_uuid(std::string xml) {
    constexpr std::string_view attribute = " UUID=\"";
    if (const size_t start = xml.find(attribute); start != std::string::npos) {
        xml.erase(start, xml.find('"', start + attribute.size()) + 1 - start);
    }
    return xml;
}

bool holds_ome_xml(const TiffDocument& document, const HeldMetadata& held) {
    const std::string& xml = document.ome->text();
    return is_utf8(xml) &&
           (held.has(HeldMetadata::any_array, {"ome_xml"}, xml) || ome::is_as_dicer_wrote_it(xml));
}

// What readers assume where a tag is absent.
bool says_nothing(uint16_t code, const Json& value) {
    const bool is_resolution = code == TIFFTAG_XRESOLUTION || code == TIFFTAG_YRESOLUTION;
    const bool defaults_to_one = code == TIFFTAG_PHOTOMETRIC || code == TIFFTAG_ORIENTATION ||
                                 code == TIFFTAG_RESOLUTIONUNIT;
    return code == TIFFTAG_PAGENUMBER ||
           (value.is_string() && value.get_ref<const std::string&>().empty()) ||
           (is_resolution && value.size() == 2 && value[0] == value[1]) ||
           (defaults_to_one && value == Json::array({1}));
}

class FileInventory {
public:
    FileInventory(const TiffDocument& document, const File& file, const Compared& compared,
                  Inventory& inventory)
        : document_(document), file_(file), compared_(compared), inventory_(inventory),
          header_(read_tiff_header(file)), ledger_(file) {
        for (const auto& [directory, each] : compared.pages) {
            formats_.insert(each.page.format);
        }
    }

    void take() {
        ledger_.subtract({0, 2 * header_.word});
        subtract_gdal_header();
        subtract_acquisition_blocks(file_, header_, ledger_, inventory_);
        for (const ByteRange& plane : compared_.implied_planes) {
            ledger_.subtract(plane);
        }
        pending_.push_back({.offset = header_.first_directory});
        while (!pending_.empty()) {
            const Link link = pending_.back();
            pending_.pop_back();
            if (const auto directory = visited_.insert(link.offset).second
                                           ? read_raw_directory(file_, header_, link.offset)
                                           : std::nullopt) {
                visit(*directory, link);
            }
        }
        for (const auto& [code, count] : lacking_tags_) {
            inventory_.add_note(fmt::format(
                "{} of {} page(s) of {}",
                code == TIFFTAG_IMAGEDESCRIPTION ? "the description" : fmt::format("tag {}", code),
                count, file_.name()));
        }
        subtract_edit_leftovers(file_, header_, text_ends_, ledger_, inventory_);
        ledger_.report(inventory_);
    }

private:
    struct Link {
        int64_t offset = 0;
        const ComparedPage* parent = nullptr; // if it is a SubIFD of a compared page
        bool is_sub_directory = false;
    };

    int64_t number(const RawDirectory& directory, uint16_t code) const {
        const Shape values = tag_numbers(file_, header_, directory.find(code));
        return values.empty() ? 0 : values[0];
    }

    // A cloud-optimised GeoTIFF says after its header that each tile has four bytes on either side.
    void subtract_gdal_header() {
        constexpr std::string_view mark = "GDAL_STRUCTURAL_METADATA_SIZE=";
        constexpr int64_t first_line_bytes = 43;
        const std::string text = file_.head(KiB).substr(std::min(2 * header_.word, file_.size()));
        if (text.starts_with(mark)) {
            ledger_.subtract(
                {2 * header_.word,
                 first_line_bytes + to_number<uint16_t>(text.substr(mark.size(), 6)).value_or(0)});
            strile_margin_ = text.find("BLOCK_LEADER=SIZE_AS_UINT4") == std::string::npos ? 0 : 4;
        }
    }

    void visit(const RawDirectory& directory, const Link& link) {
        const auto found = compared_.pages.find(link.offset);
        const ComparedPage* own = found == compared_.pages.end() ? nullptr : &found->second;
        ledger_.subtract(directory.extent);
        subtract_repeated_values(file_, directory, ledger_);
        pending_.push_back({.offset = directory.next,
                            .parent = link.parent,
                            .is_sub_directory = link.is_sub_directory});
        constexpr std::array<uint16_t, 4> pointers{TIFFTAG_SUBIFD, TIFFTAG_EXIFIFD, TIFFTAG_GPSIFD,
                                                   TIFFTAG_INTEROPERABILITYIFD};
        for (const uint16_t code : pointers) {
            for (const int64_t offset : tag_numbers(file_, header_, directory.find(code))) {
                pending_.push_back({.offset = offset, .parent = own, .is_sub_directory = true});
            }
        }
        const bool is_page = directory.find(TIFFTAG_IMAGEWIDTH) != nullptr;
        const bool is_copy = own == nullptr && is_page && is_reduced_copy(directory, link) &&
                             has_room_for_copy(directory);
        if (own != nullptr && !own->is_dicers) {
            compare_calibration(directory, *own);
        }
        if (own == nullptr && is_page && !is_copy) {
            inventory_.add_data(fmt::format(
                "the page of {} x {} at offset {} of {}", number(directory, TIFFTAG_IMAGELENGTH),
                number(directory, TIFFTAG_IMAGEWIDTH), link.offset, file_.name()));
        }
        if (is_page) {
            subtract_pixels(directory, own);
        }
        for (const RawTag& tag : directory.tags) {
            ledger_.subtract(tag.value);
            if (tag.type == TIFF_ASCII) {
                text_ends_.insert(tag.value.end());
            }
            const bool is_reported = is_page && own == nullptr && !is_copy;
            if (!is_reported && !is_covered(tag, own != nullptr ? own : link.parent, is_copy)) {
                ++lacking_tags_[tag.code];
            }
        }
    }

    // A page has one copy of each size at most.
    bool has_room_for_copy(const RawDirectory& directory) {
        const std::pair size{number(directory, TIFFTAG_IMAGEWIDTH),
                             number(directory, TIFFTAG_IMAGELENGTH)};
        return ++copies_[size] <= compared_.pages.size();
    }

    // An array takes its first page's, which later pages may repeat or leave out.
    void compare_calibration(const RawDirectory& directory, const ComparedPage& own) {
        constexpr std::array<uint16_t, 7> codes{
            TIFFTAG_PHOTOMETRIC,    TIFFTAG_ORIENTATION, TIFFTAG_XRESOLUTION, TIFFTAG_YRESOLUTION,
            TIFFTAG_RESOLUTIONUNIT, TIFFTAG_XPOSITION,   TIFFTAG_YPOSITION};
        for (const uint16_t code : codes) {
            const RawTag* tag = directory.find(code);
            if (tag == nullptr || !tag->is_readable || tag->value.size > 8) {
                continue;
            }
            const std::string value = bytes_in(file_, tag->value);
            if (calibration_.try_emplace({own.array, code}, value).first->second != value) {
                inventory_.add_data(
                    fmt::format("the calibration of each page of {}, which differ in tag {}",
                                file_.name(), code));
            }
        }
    }

    bool is_reduced_copy(const RawDirectory& directory, const Link& link) const {
        const int64_t kind = number(directory, TIFFTAG_SUBFILETYPE);
        const bool is_declared = kind == FILETYPE_REDUCEDIMAGE ||
                                 kind == (FILETYPE_REDUCEDIMAGE | FILETYPE_PAGE) ||
                                 number(directory, TIFFTAG_OSUBFILETYPE) == OFILETYPE_REDUCEDIMAGE;
        const auto fits = [&](const PixelFormat& full) {
            return has_proportions_of(number(directory, TIFFTAG_IMAGEWIDTH),
                                      number(directory, TIFFTAG_IMAGELENGTH), full);
        };
        if (link.is_sub_directory) { // dicer's own may halve one side only
            return is_declared && link.parent != nullptr &&
                   (link.parent->is_dicers || fits(link.parent->page.format));
        }
        return is_declared && std::ranges::any_of(formats_, fits);
    }

    // Of a compared page, only what its reader takes: no surplus strips, and no more of an
    // uncompressed one than its rows.
    void subtract_pixels(const RawDirectory& directory, const ComparedPage* own) {
        std::vector<ByteRange> striles = listed_striles(file_, header_, directory);
        if (own != nullptr && own->page.raw_offset != 0) {
            striles = {{own->page.raw_offset, page_bytes(own->page.format)}};
        } else if (own != nullptr) {
            const TiffPage& page = own->page;
            striles.resize(std::min<int64_t>(std::ssize(striles), page.strile_count));
            const bool is_tiled = directory.find(TIFFTAG_TILEWIDTH) != nullptr;
            const int64_t per_plane = ceil_div(page.format.height, page.strile.height);
            for (int64_t n = 0; n < std::ssize(striles) && page.compression == COMPRESSION_NONE;
                 ++n) {
                const int64_t rows =
                    is_tiled ? page.strile.height
                             : std::min(page.strile.height,
                                        page.format.height - n % per_plane * page.strile.height);
                striles[n].size = std::min(striles[n].size, rows * page.strile.row_bytes);
            }
        }
        for (const ByteRange& strile : striles) {
            ledger_.subtract({strile.offset - strile_margin_, strile.size + 2 * strile_margin_});
        }
        if (number(directory, TIFFTAG_COMPRESSION) == COMPRESSION_OJPEG) {
            ledger_.subtract({number(directory, TIFFTAG_JPEGIFOFFSET),
                              number(directory, TIFFTAG_JPEGIFBYTECOUNT)});
        }
    }

    bool says_only_shape(const std::string& text, const PixelFormat& format) const {
        const int64_t pages = std::ssize(compared_.pages);
        const auto is_shape = [&](Shape shape) {
            std::erase(shape, 1);
            return text == fmt::format(R"({{"shape": [{}]}})", to_text(shape, ", "));
        };
        return is_shape({pages, format.height, format.width, format.samples}) ||
               is_shape({pages, format.samples, format.height, format.width});
    }

    // `image` is the compared page that the tag's directory is, or lies below.
    bool is_covered(const RawTag& tag, const ComparedPage* image, bool is_of_copy) const {
        // These follow from the record, or in a reduced copy from the full image.
        constexpr std::array derived{
            TIFFTAG_PHOTOMETRIC, TIFFTAG_EXTRASAMPLES, TIFFTAG_COLORMAP,      TIFFTAG_SOFTWARE,
            TIFFTAG_XRESOLUTION, TIFFTAG_YRESOLUTION,  TIFFTAG_RESOLUTIONUNIT};
        const bool is_dicers = image != nullptr && image->is_dicers;
        if (is_storage_tag(tag.code) ||
            ((is_dicers || is_of_copy) && std::ranges::count(derived, tag.code) > 0)) {
            return true;
        }
        const bool is_description = tag.code == TIFFTAG_IMAGEDESCRIPTION;
        if (!tag.is_readable ||
            tag.value.size > (is_description ? max_metadata_bytes : most_tag_bytes)) {
            return false;
        }
        const Json value = tag_json(file_, header_, tag);
        const std::string text = value.is_string() ? value.get<std::string>() : "";
        if (!is_utf8(text)) {
            return false;
        }
        if (is_description && document_.ome && is_ome_description(text)) {
            return text.find("<BinaryOnly") != std::string::npos ||
                   without_uuid(text) ==
                       without_uuid(document_.ome->text()); // which is judged once
        }
        if (is_description && text.starts_with(R"({"shape": [)") &&
            (is_dicers || (image != nullptr && says_only_shape(text, image->page.format)))) {
            return true; // the record, or tifffile's note of the shape alone
        }
        const auto keys = is_description
                              ? HeldMetadata::Keys{"description"}
                              : HeldMetadata::Keys{"tiff_tags", std::to_string(tag.code)};
        return says_nothing(tag.code, value) ||
               inventory_.held.has(image == nullptr ? HeldMetadata::any_array : image->array, keys,
                                   value);
    }

    const TiffDocument& document_;
    const File& file_;
    const Compared& compared_;

    Inventory& inventory_;
    TiffHeader header_;
    ByteLedger ledger_;
    std::set<PixelFormat> formats_; // of the compared pages
    int64_t strile_margin_ = 0;
    std::vector<Link> pending_;
    std::set<int64_t> visited_;
    std::set<int64_t> text_ends_;
    std::map<std::pair<int64_t, int64_t>, size_t> copies_;           // how many of each size
    std::map<std::pair<size_t, uint16_t>, std::string> calibration_; // by array and tag
    std::map<uint16_t, int64_t> lacking_tags_;                       // and on how many pages
};

} // namespace

void take_tiff_inventory(const TiffDocument& document, const std::vector<size_t>& images,
                         Inventory& inventory) {
    std::map<Path, Compared> files{{document.path, {}}};
    for (size_t array = 0; array < images.size(); ++array) {
        const TiffStack stack = read_stack(document, images[array]);
        for (const Path& path : stack.files) {
            files.try_emplace(path);
        }
        for (const TiffPage& page : stack.pages) {
            Compared& compared = files.at(stack.files[page.file]);
            if (page.is_implied) {
                compared.implied_planes.push_back({page.raw_offset, page_bytes(page.format)});
            } else {
                compared.pages[static_cast<int64_t>(page.directory)] = {
                    .array = array, .page = page, .is_dicers = !stack.record.is_null()};
            }
        }
        inventory.add_unless_held(array, stack.record, document.path);
    }
    if (document.ome && !holds_ome_xml(document, inventory.held)) {
        inventory.add_note("the OME-XML of " + document.path.string());
    }
    for (const auto& [path, compared] : files) {
        const File file = open_input_file(path);
        if (const std::string start = file.head(2);
            start == "II" || start == "MM") { // or else it is that XML
            FileInventory(document, file, compared, inventory).take();
        }
    }
}

} // namespace dicer::tiff
