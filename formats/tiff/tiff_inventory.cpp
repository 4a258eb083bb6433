#include "formats/tiff/tiff_inventory.h"

#include "core/array/text.h"
#include "formats/ome/ome_xml.h"
#include "formats/tiff/dialects/dialects.h"
#include "formats/tiff/edit_leftovers.h"
#include "formats/tiff/ome_description.h"
#include "formats/tiff/other_tags.h"
#include "formats/tiff/tiff_levels.h"

#include <algorithm>
#include <array>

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
    std::map<int64_t, TiffPage> copies;    // of those, as their dialect declares
    std::vector<ByteRange> implied_planes;
};

// What comes before and after the root's UUID.
std::pair<std::string_view, std::string_view> around_uuid(std::string_view xml) {
    constexpr std::string_view attribute = " UUID=\"";
    const size_t start = xml.find(attribute);
    if (start == std::string_view::npos) {
        return {xml, ""};
    }
    return {xml.substr(0, start), xml.substr(xml.find('"', start + attribute.size()) + 1)};
}

// The files of one set repeat its OME-XML, each under its own UUID, which some leave out.
bool is_same_but_for_uuid(std::string_view one, std::string_view other) {
    auto shorter = around_uuid(one);
    auto longer = around_uuid(other);
    if (shorter.first.size() > longer.first.size()) {
        std::swap(shorter, longer);
    }
    const std::string_view middle = longer.first.substr(shorter.first.size());
    return longer.first.starts_with(shorter.first) && shorter.second.starts_with(middle) &&
           shorter.second.substr(middle.size()) == longer.second;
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
    FileInventory(const TiffDocument& document, const PageTags& first, const Compared& compared,
                  Inventory& inventory)
        : document_(document), first_(first), file_(first.file()), compared_(compared),
          inventory_(inventory), header_(first.header()), ledger_(file_) {
        for (const auto& [directory, each] : compared.pages) {
            formats_.insert(each.page.format);
        }
    }

    void take() {
        // NDPI's first pointer may be wider.
        ledger_.subtract(
            {0, header_.word == 4 && header_.first_directory > UINT32_MAX ? 12 : 2 * header_.word});
        subtract_gdal_header();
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
        subtract_private_blocks(first_, private_blocks(first_, page_count_), ledger_, inventory_);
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
        const auto declared = compared_.copies.find(link.offset);
        const bool is_declared = declared != compared_.copies.end();
        const auto photo = first_.path() == document_.path ? document_.photos.find(link.offset)
                                                           : document_.photos.end();
        const bool is_photo = photo != document_.photos.end();
        const bool is_copy =
            own == nullptr && is_page && !is_photo &&
            (is_declared || (is_reduced_copy(directory, link) && has_room_for_copy(directory)));
        page_count_ += is_page ? 1 : 0;
        if (own != nullptr && !own->is_dicers) {
            compare_calibration(directory, *own);
        }
        if (own == nullptr && is_photo) {
            inventory_.add_data("the slide's " + photo->second);
        } else if (own == nullptr && is_page && !is_copy) {
            inventory_.add_data(fmt::format(
                "the page of {} x {} at offset {} of {}", number(directory, TIFFTAG_IMAGELENGTH),
                number(directory, TIFFTAG_IMAGEWIDTH), link.offset, file_.name()));
        }
        if (own != nullptr) {
            subtract_pixels(directory, &own->page);
        } else if (is_page) {
            subtract_pixels(directory, is_declared ? &declared->second : nullptr);
        }
        for (const RawTag& tag : directory.tags) {
            ledger_.subtract(tag.value);
            if (tag.type == TIFF_ASCII) {
                text_ends_.insert(tag.value.end());
            }
            const bool is_reported = is_page && own == nullptr && !is_copy;
            if (!is_reported &&
                !is_covered(tag, link.offset, own != nullptr ? own : link.parent, is_copy)) {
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
            const int64_t width = number(directory, TIFFTAG_IMAGEWIDTH);
            const int64_t height = number(directory, TIFFTAG_IMAGELENGTH);
            return (width < full.width || height < full.height) &&
                   has_proportions_of(width, height, full);
        };
        if (link.is_sub_directory) { // dicer's own may halve one side only
            return is_declared && link.parent != nullptr &&
                   (link.parent->is_dicers || fits(link.parent->page.format));
        }
        return is_declared && std::ranges::any_of(formats_, fits);
    }

    // Of a compared page, only what its reader takes: no surplus strips, and no more of an
    // uncompressed one than its rows.
    void subtract_pixels(const RawDirectory& directory, const TiffPage* own) {
        std::vector<ByteRange> striles = own != nullptr && own->mended
                                             ? own->mended->striles
                                             : listed_striles(file_, header_, directory);
        if (own != nullptr && own->raw_offset != 0) {
            striles = {{own->raw_offset, page_bytes(own->format)}};
        } else if (own != nullptr) {
            const TiffPage& page = *own;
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
    bool is_covered(const RawTag& tag, int64_t directory, const ComparedPage* image,
                    bool is_of_copy) const {
        // These follow from the record, or in a reduced copy from the full image.
        constexpr std::array derived{
            TIFFTAG_PHOTOMETRIC, TIFFTAG_EXTRASAMPLES, TIFFTAG_COLORMAP,      TIFFTAG_SOFTWARE,
            TIFFTAG_XRESOLUTION, TIFFTAG_YRESOLUTION,  TIFFTAG_RESOLUTIONUNIT};
        const bool is_dicers = image != nullptr && image->is_dicers;
        if (is_storage_tag(tag) ||
            ((is_dicers || is_of_copy) && std::ranges::count(derived, tag.code) > 0)) {
            return true;
        }
        const bool is_description = tag.code == TIFFTAG_IMAGEDESCRIPTION;
        if (!tag.is_readable ||
            tag.value.size > (is_description ? max_metadata_bytes : most_tag_bytes)) {
            return false;
        }
        const Json value = kept_value(file_, header_, tag);
        const std::string text = value.is_string() ? value.get<std::string>() : "";
        if (!is_utf8(text)) {
            return false;
        }
        if (is_description && document_.ome && is_ome_description(text)) {
            return text.find("<BinaryOnly") != std::string::npos ||
                   is_same_but_for_uuid(text, document_.ome->text()); // which is judged once
        }
        if (is_description && text.starts_with(R"({"shape": [)") &&
            (is_dicers || (image != nullptr && says_only_shape(text, image->page.format)))) {
            return true; // the record, or tifffile's note of the shape alone
        }
        const auto keys = is_description
                              ? HeldMetadata::Keys{"description"}
                              : HeldMetadata::Keys{"tiff_tags", std::to_string(tag.code)};
        const size_t array = image == nullptr ? HeldMetadata::any_array : image->array;
        return says_nothing(tag.code, value) || inventory_.held.has(array, keys, value) ||
               inventory_.held.has(array, {"page_tags", std::to_string(directory), keys.back()},
                                   value);
    }

    const TiffDocument& document_;
    const PageTags& first_;
    const File& file_;
    const Compared& compared_;
    Inventory& inventory_;
    TiffHeader header_;
    ByteLedger ledger_;
    std::set<PixelFormat> formats_; // of the compared pages
    int64_t page_count_ = 0;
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
        const TiffStack& stack = document.stacks.at(images[array])();
        for (const Path& path : stack.files) {
            files.try_emplace(path);
        }
        for (const TiffPage& page : stack.pages) {
            Compared& compared = files.at(stack.files[page.file]);
            if (page.is_absent) {
                continue;
            }
            if (page.is_implied) {
                compared.implied_planes.push_back({page.raw_offset, page_bytes(page.format)});
            } else {
                compared.pages[static_cast<int64_t>(page.directory)] = {
                    .array = array, .page = page, .is_dicers = !stack.record.is_null()};
            }
        }
        for (const TiffPage& page : stack.copies) {
            files.at(stack.files[page.file]).copies[static_cast<int64_t>(page.directory)] = page;
        }
        if (!stack.axis_values.is_null() &&
            !inventory.held.has(array, {"axis_values"}, stack.axis_values)) {
            inventory.add_note("the values along the axes of " + document.path.string());
        }
        inventory.add_unless_held(array, stack.record, document.path);
    }
    if (document.ome && !ome::holds_ome_xml(inventory.held, document.ome->text())) {
        inventory.add_note("the OME-XML of " + document.path.string());
    }
    for (const auto& [path, compared] : files) {
        const PageTags first(path);
        // Any other is that XML, or an index.
        if (const std::string start = first.file().head(2); start == "II" || start == "MM") {
            FileInventory(document, first, compared, inventory).take();
        }
    }
}

} // namespace dicer::tiff
