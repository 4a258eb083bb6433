#include "formats/czi/czi_document.h"

#include "core/array/text.h"
#include "core/array/value.h"
#include "core/dataset/early_stop.h"
#include "core/dataset/header_fields.h"

#include <algorithm>
#include <map>
#include <set>
#include <type_traits>

namespace dicer::czi {
namespace {

// Of the attachments that go into the record.
constexpr int64_t most_recorded_bytes = 2 * MiB;

int64_t count_full_size(const Directory& directory) {
    return std::ranges::count_if(directory.subblocks, [&](const Subblock& subblock) {
        return !directory.outline_of(subblock).is_marked_as_level;
    });
}

// The subblocks past the end of the file, and the one that it ends in.
void drop_lost_subblocks(const File& file, Directory& directory) {
    const int64_t size = file.size();
    std::erase_if(directory.subblocks,
                  [&](const Subblock& each) { return each.position < 0 || each.position >= size; });
    const auto last = std::ranges::max_element(directory.subblocks, {}, &Subblock::position);
    if (last != directory.subblocks.end() && !has_whole_subblock(file, last->position)) {
        directory.subblocks.erase(last);
    }
}

// As by a tool that takes the label off a slide.
bool is_removed(const File& file, int64_t position) {
    const auto segment = segment_at(file, position);
    return position == 0 || (segment && segment->id == deleted_id);
}

// As far as the XML tells; it counts tiles differently where there are scenes.
int64_t planned_subblocks(const Coordinates& sizes) {
    Shape extents{sizes[scene] > 1 ? 0 : std::max(1, sizes[mosaic_tile])};
    for (const Dimension d : plane_dimensions) {
        extents.push_back(std::max(1, sizes.at(d)));
    }
    return element_count(extents);
}

class DocumentReader {
public:
    DocumentReader(std::shared_ptr<const File> file, bool lenient)
        : file_(*file), lenient_(lenient), document_{.file = std::move(file)} {}

    Document read() && {
        FileHeader& header = document_.header;
        header = named([&] { return read_file_header(file_); });
        auto directory = named([&] { return read_directory(file_, header); });
        if (directory) {
            document_.directory = std::move(*directory);
            check_listed_subblocks();
            read_xml();
        } else {
            recover_subblocks();
        }
        document_.images = named([&] { return images_in(document_.directory); });
        if (document_.images.empty()) {
            damaged("{} holds no image", file_.name());
        }
        document_.bounds = named([&] { return common_bounds(document_.images); });
        check_scenes_and_tiles();
        read_attachments();
        record_attachments();
        return std::move(document_);
    }

private:
    template <class Step> std::invoke_result_t<Step> named(const Step& step) const {
        return concerning(file_.name(), step);
    }

    void tolerate_loss(std::string_view what) {
        tolerate({.fault = fmt::format("{} is cut short or damaged: it lacks its {}", file_.name(),
                                       what),
                  .way_round = "reads the pixels without",
                  .assumed = fmt::format("the lost {} of {}", what, file_.name())},
                 lenient_, document_.shared);
    }

    void check_listed_subblocks() {
        Directory& directory = document_.directory;
        const size_t listed = directory.subblocks.size();
        const int64_t planned = count_full_size(directory);
        named([&] { drop_lost_subblocks(file_, directory); });
        if (const int64_t found = count_full_size(directory); found < planned) {
            Doubt doubt = early_stop(file_.name(), {.found = found, .planned = planned});
            doubt.assumed = "the planes that " + file_.name() + " has lost";
            tolerate(doubt, lenient_, document_.shared);
        } else if (directory.subblocks.size() < listed) {
            tolerate_loss("pyramid's last tiles");
        }
    }

    // A file that was split off from a larger one may still have that one's counts. It has a single
    // scene, so there a shortfall gets only a notice.
    void check_scenes_and_tiles() {
        std::set<int32_t> scenes;
        std::set<int32_t> tiles;
        for (const Image& image : document_.images) {
            for (const uint32_t n : image.subblocks) {
                scenes.insert(document_.directory.subblocks[n].start[scene]);
                tiles.insert(document_.directory.subblocks[n].start[mosaic_tile]);
            }
        }
        const Coordinates& planned = document_.facts.sizes;
        if (document_.header.part != 0) {
            return;
        }
        if (scenes.size() == 1) {
            note_shortfall(1, planned[scene], "scenes");
            if (planned[scene] <= 1 && tiles.size() > 1) {
                note_shortfall(std::ssize(tiles), planned[mosaic_tile], "tiles");
            }
        } else if (std::ssize(scenes) < planned[scene]) {
            Doubt doubt = early_stop(file_.name(), {.found = count_full_size(document_.directory)});
            doubt.fault += fmt::format(" in {} of {} scenes", scenes.size(), planned[scene]);
            tolerate(doubt, lenient_, document_.shared);
        }
    }

    void note_shortfall(int64_t found, int64_t planned, std::string_view things) {
        if (found < planned) {
            document_.shared.notices.push_back(
                fmt::format("{} has {} of the {} {} that its XML states: the run stopped early, or "
                            "this is a part of it",
                            file_.name(), found, planned, things));
        }
    }

    // The directory is written last, so a run that was cut off has none.
    void recover_subblocks() {
        FileHeader& header = document_.header;
        document_.directory = named([&] { return rebuilt_directory(file_, header); });
        if (!metadata_xml_at(file_, header.metadata)) {
            header.metadata = 0;
            for_each_segment(file_, [&](const Segment& segment) {
                if (segment.id == metadata_id && metadata_xml_at(file_, segment.position)) {
                    header.metadata = segment.position;
                }
            });
        }
        read_xml();
        const int64_t found = count_full_size(document_.directory);
        const int64_t planned = named([&] { return planned_subblocks(document_.facts.sizes); });
        Doubt doubt =
            early_stop(file_.name(), {.found = found, .planned = planned > found ? planned : 0});
        doubt.assumed = "whatever else the lost directory of " + file_.name() + " listed";
        tolerate(doubt, lenient_, document_.shared);
    }

    void read_xml() {
        if (document_.header.metadata == 0) {
            return;
        }
        const auto range = metadata_xml_at(file_, document_.header.metadata);
        if (range && range->size > max_metadata_bytes) {
            fail("{}: its XML is past the limit of {}", file_.name(),
                 size_text(max_metadata_bytes));
        }
        const std::string xml = range ? bytes_in(file_, *range) : "";
        document_.xml = range.value_or(ByteRange{});
        keep_metadata(document_.shared, "czi_xml", xml);
        if (auto facts = read_document_facts(xml)) {
            document_.facts = std::move(*facts);
        } else if (!range || !xml.empty()) {
            tolerate_loss("XML metadata");
        }
    }

    void read_attachments() {
        const int64_t position = document_.header.attachment_directory;
        if (is_removed(file_, position)) {
            return;
        }
        const auto directory = named([&] { return attachment_directory_at(file_, position); });
        if (!directory) {
            tolerate_loss("attachments");
            return;
        }
        document_.attachment_entries = directory->entries;
        bool has_lost_any = false;
        for (const int64_t each : directory->positions) {
            if (auto attachment = attachment_at(file_, each)) {
                document_.attachments.push_back(std::move(*attachment));
            } else if (!is_removed(file_, each)) {
                has_lost_any = true;
            }
        }
        if (has_lost_any) {
            tolerate_loss("attachments");
        }
    }

    void record_attachments() {
        Json recorded = Json::object();
        int64_t room = most_recorded_bytes;
        for (const Attachment& attachment : document_.attachments) {
            if (kind_of(attachment) == AttachmentKind::metadata && attachment.data.size <= room) {
                room -= attachment.data.size;
                recorded.emplace(record_key(attachment),
                                 hex_text(bytes_of(bytes_in(file_, attachment.data))));
            }
            if (attachment.type == "CZTIMS" && document_.facts.times.empty()) {
                read_time_stamps(attachment.data);
            }
        }
        keep_metadata(document_.shared, "czi_attachments_hex", recorded);
    }

    // A size, a count, and that many numbers of seconds.
    void read_time_stamps(ByteRange range) {
        constexpr int64_t header_bytes = 8;
        if (range.size < header_bytes || range.size > max_metadata_bytes) {
            return;
        }
        const std::string bytes = bytes_in(file_, range);
        const HeaderFields fields{bytes};
        const size_t count = std::min<size_t>(fields.number<uint32_t>(4),
                                              (bytes.size() - header_bytes) / sizeof(double));
        for (size_t n = 0; n < count; ++n) {
            document_.facts.times.push_back(
                fields.number<double>(header_bytes + n * sizeof(double)));
        }
    }

    const File& file_;
    bool lenient_;
    Document document_;
};

// What tells an image from the others of its scene.
std::string distinction_of(const Document& document, const Image& image) {
    const Subblock& first = document.directory.subblocks[image.subblocks.front()];
    const Outline& outline = document.directory.outline_of(first);
    std::vector<std::string> words;
    for (const auto& [d, word] : {std::pair(acquisition_block, "block"), {view, "view"}}) {
        if (document.bounds.extent.at(d) > 1) {
            words.push_back(fmt::format("{} {}", word, first.start.at(d)));
        }
    }
    if (words.empty()) {
        words.push_back(fmt::format("from channel {}", image.bounds.channels.front()));
    }
    if (outline.is_resampled()) {
        words.emplace_back("resampled");
    }
    return join(words);
}

} // namespace

int64_t Document::held_bytes() const {
    // The text is in the metadata, and again wherever that is written out.
    constexpr int64_t copies_of_text = 6;
    constexpr int64_t bytes_per_item = 512;
    return std::ssize(directory.subblocks) * int64_t{sizeof(Subblock) + 2 * sizeof(uint32_t)} +
           (std::ssize(directory.outlines) + std::ssize(images) + std::ssize(attachments)) *
               bytes_per_item +
           std::ssize(facts.times) * int64_t{sizeof(double)} + copies_of_text * xml.size;
}

Document read_document(std::shared_ptr<const File> file, bool lenient) {
    return DocumentReader(std::move(file), lenient).read();
}

Document read_embedded_document(const Document& outer, const Attachment& attachment, bool lenient) {
    const auto read_at = [file = outer.file, start = attachment.data.offset](
                             int64_t at, Bytes out) { file->read_at(start + at, out); };
    Document document = read_document(
        std::make_shared<const File>(File::remote(
            fmt::format("the attachment {} of {}", attachment.name, outer.file->name()),
            {.size = attachment.data.size, .read_at = read_at})),
        lenient);
    document.is_embedded = true;
    return document;
}

AttachmentKind kind_of(const Attachment& attachment) {
    // Time stamps, events, colour tables, focus positions, and settings in XML.
    constexpr std::array<std::string_view, 9> metadata_types{
        "CZTIMS", "CZEVL", "CZLUT", "CZFOC", "CZEXP", "CZHWS", "CZMVM", "CZFBMX", "Zip-Comp"};
    if (attachment.name == "Thumbnail" && attachment.type == "JPG") {
        return AttachmentKind::thumbnail;
    }
    if (attachment.type == "CZI" || attachment.type == "ZISRAW") {
        return AttachmentKind::slide_photo;
    }
    return std::ranges::count(metadata_types, attachment.type) > 0 ? AttachmentKind::metadata
                                                                   : AttachmentKind::unknown;
}

std::string record_key(const Attachment& attachment) {
    return attachment.name + "." + attachment.type;
}

const SceneFacts* scene_facts(const Document& document, const Image& image) {
    const auto& scenes = document.facts.scenes;
    const auto found = scenes.find(static_cast<int32_t>(image.bounds.first[scene]));
    if (found != scenes.end()) {
        return &found->second;
    }
    return scenes.size() == 1 && document.bounds.extent[scene] == 1 ? &scenes.begin()->second
                                                                    : nullptr;
}

std::vector<Entry> image_entries(const Document& document, std::string_view prefix) {
    std::vector<Entry> entries;
    std::map<std::string, int> fields_by_well;
    int scene_count = 0;
    int within_scene = 0;
    const std::vector<Image>& images = document.images;
    for (size_t n = 0; n < images.size(); ++n) {
        const auto shares_scene = [&](size_t other) {
            return other < images.size() &&
                   images[other].bounds.first[scene] == images[n].bounds.first[scene];
        };
        within_scene = n > 0 && shares_scene(n - 1) ? within_scene + 1 : 0;
        scene_count += within_scene == 0 ? 1 : 0;
        Entry& entry = entries.emplace_back();
        entry.id = fmt::format("{}{}", prefix, scene_count - 1);
        if (const SceneFacts* facts = scene_facts(document, images[n])) {
            entry.name = facts->name;
            entry.well = facts->well;
        }
        if (!entry.well.empty()) {
            entry.field = std::to_string(fields_by_well[entry.well]++);
        }
        if (within_scene > 0) {
            entry.id += fmt::format(".{}", within_scene);
        }
        if (within_scene > 0 || shares_scene(n + 1)) {
            entry.name += (entry.name.empty() ? "" : ", ") + distinction_of(document, images[n]);
        }
    }
    return entries;
}

Entry photo_entry(const Attachment& attachment) {
    // The same words as for other slides.
    std::string word = attachment.name == "SlidePreview" ? "macro" : lower_case(attachment.name);
    if (word.empty() || word.find_first_not_of("abcdefghijklmnopqrstuvwxyz") != std::string::npos ||
        word.starts_with("tiles")) {
        word = "photo";
    }
    return {.id = word, .name = word, .role = Role::slide_photo};
}

} // namespace dicer::czi
