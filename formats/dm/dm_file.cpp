#include "formats/dm/dm_file.h"

#include "core/dataset/metadata_tree.h"
#include "formats/dm/dm_image.h"

#include <set>
#include <string>
#include <utility>
#include <vector>

namespace dicer::dm {
namespace {

constexpr const char* tags_key = "dm_tags";

struct DmDocument {
    std::shared_ptr<const File> file;
    TagTree tree;
    std::vector<const Json*> images; // within the tree
    std::vector<const Json*> thumbnails;
};

ByteRange pixels_of(const DmDocument& document, const Json& image) {
    return left_out_range(document.tree, member(member(image, "ImageData"), "Data"))
        .value_or(ByteRange{});
}

// A thumbnail is a picture of the window, so it need not have its image's proportions.
void sort_images(DmDocument& document) {
    constexpr int64_t most_thumbnail_bytes = 4 * MiB;
    std::set<int64_t> declared;
    for (const Json* thumbnail : tree_items(member(document.tree.root, "Thumbnails"))) {
        if (thumbnail->contains("ImageIndex")) {
            declared.insert(count_at(*thumbnail, "ImageIndex"));
        }
    }
    const auto all = tree_items(member(document.tree.root, "ImageList"));
    for (int64_t n = 0; n < std::ssize(all); ++n) {
        if (declared.contains(n) && all.size() > 1 && is_colour_image(*all[n]) &&
            pixels_of(document, *all[n]).size <= most_thumbnail_bytes) {
            document.thumbnails.push_back(all[n]);
        } else {
            document.images.push_back(all[n]);
        }
    }
}

void account_for_tags(const DmDocument& document, ByteLedger& ledger, Inventory& inventory) {
    int64_t start = 0;
    for (const ByteRange& range : document.tree.left_out) {
        ledger.subtract({start, range.offset - start});
        start = range.end();
    }
    ledger.subtract({start, document.tree.end - start});
    if (!inventory.held.has(HeldMetadata::any_array, {tags_key}, document.tree.root)) {
        inventory.add_note("the tags of " + document.file->name());
    }
    // An image that was not compared is listed as an array that was left out.
    for (const auto* list : {&document.thumbnails, &document.images}) {
        for (const Json* image : *list) {
            ledger.subtract(pixels_of(document, *image));
        }
    }
}

} // namespace

PiecedFile read_dm_file(const std::shared_ptr<const File>& file) {
    const auto document = std::make_shared<DmDocument>(DmDocument{
        .file = file, .tree = concerning(file->name(), [&] { return read_tag_tree(*file); })});
    sort_images(*document);
    PiecedFile pieced{
        .file = file,
        .common = {.format = fmt::format("dm{}", document->tree.version)},
        .read_image =
            [document](size_t index) {
                return concerning(fmt::format("{}: image {}", document->file->name(), index), [&] {
                    return read_dm_image(document->file, document->tree, *document->images[index]);
                });
            },
        .account =
            [document](const std::vector<size_t>& /*indices*/, ByteLedger& ledger,
                       Inventory& inventory) { account_for_tags(*document, ledger, inventory); },
        .held_bytes = 2 * document->tree.held_bytes};
    keep_metadata(pieced.common, tags_key, document->tree.root);
    for (const Json* image : document->images) {
        pieced.entries.push_back(
            {.id = std::to_string(pieced.entries.size()), .name = text_at(*image, "Name")});
    }
    return pieced;
}

} // namespace dicer::dm
