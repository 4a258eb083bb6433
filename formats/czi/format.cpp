#include "formats/czi/format.h"

#include "core/dataset/pieces/pieces_dataset.h"
#include "core/store/files.h"
#include "formats/czi/czi_inventory.h"

#include <algorithm>
#include <map>

namespace dicer::czi {
namespace {

// "tiles" or "tiles:N" leaves a mosaic unstitched.
constexpr std::string_view tiles_word = "tiles";

Confidence probe_czi(const Probe& probe) {
    return probe.head.starts_with(file_id) ? Confidence::marked : Confidence::none;
}

// A file's images, and then its slide's photos.
class CziContents {
public:
    CziContents(const Path& path, const OpenOptions& options)
        : document(
              read_document(std::make_shared<const File>(open_input_file(path)), options.lenient)),
          as_tiles_(options.array.starts_with(tiles_word)), lenient_(options.lenient) {
        entries = image_entries(document, as_tiles_ ? std::string(tiles_word) + ":" : "");
        for (size_t n = 0; n < entries.size(); ++n) {
            numbers_.emplace(entries[n].id, n);
        }
        for (const Attachment& attachment : document.attachments) {
            if (kind_of(attachment) == AttachmentKind::slide_photo) {
                add_photo(attachment);
            }
        }
    }

    std::optional<size_t> number_of(const std::string& id) const {
        if (id.empty() || id == tiles_word) {
            return document.images.size() == 1 ? std::optional<size_t>(0) : std::nullopt;
        }
        const auto found = numbers_.find(id);
        return found == numbers_.end() ? std::nullopt : std::optional(found->second);
    }

    CziArray read(size_t number, size_t level) const {
        CziArray array = number < document.images.size()
                             ? read_array(document, request_for(number, level))
                             : read_photo(photos_[number - document.images.size()], level);
        array.description.entry = entries[number].id;
        array.description.info.name = entries[number].name;
        return array;
    }

    void take_inventory(const std::vector<std::string>& ids, Inventory& inventory) const {
        std::vector<ImageRequest> proved;
        for (const std::string& id : ids) {
            if (const size_t number = number_of(id).value(); number < document.images.size()) {
                proved.push_back(request_for(number, 0));
            }
        }
        take_czi_inventory(document, proved, inventory);
    }

    Document document;
    std::vector<Entry> entries;

private:
    ImageRequest request_for(size_t image, size_t level) const {
        return {.image = image, .level = level, .as_tiles = as_tiles_, .lenient = lenient_};
    }

    void add_photo(const Attachment& attachment) {
        Entry entry = photo_entry(attachment);
        if (numbers_.contains(entry.id)) {
            entry.id += std::to_string(photos_.size());
        }
        numbers_.emplace(entry.id, entries.size());
        entries.push_back(std::move(entry));
        photos_.push_back(attachment);
    }

    CziArray read_photo(const Attachment& attachment, size_t level) const {
        return read_array(read_embedded_document(document, attachment, lenient_),
                          {.level = level, .lenient = lenient_});
    }

    bool as_tiles_;
    bool lenient_;
    std::map<std::string, size_t> numbers_;
    std::vector<Attachment> photos_;
};

Container open_czi(const Path& path, const OpenOptions& options, const Resources& resources) {
    const auto contents = std::make_shared<const CziContents>(path, options);
    const auto open = [=](const std::string& id, size_t level) -> std::optional<Dataset> {
        const auto number = contents->number_of(id);
        if (!number) {
            return std::nullopt;
        }
        CziArray array = contents->read(*number, level);
        return pieces_dataset(std::move(array.description), array.pieces, resources);
    };
    return {.name = path,
            .format = "czi",
            .entries = contents->entries,
            .needs_choice = contents->document.images.size() > 1 &&
                            (options.array.empty() || options.array == tiles_word),
            .open = open,
            .take_inventory =
                [contents](const std::vector<std::string>& ids, Inventory& inventory) {
                    contents->take_inventory(ids, inventory);
                },
            .held_bytes = contents->document.held_bytes()};
}

} // namespace

Format table_row() { return {.title = "CZI", .probe = probe_czi, .open = open_czi}; }

} // namespace dicer::czi
