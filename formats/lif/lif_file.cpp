#include "formats/lif/lif_file.h"

#include "core/dataset/plate/well_names.h"
#include "core/dataset/utf16.h"
#include "formats/lif/lif_blocks.h"
#include "formats/lif/lif_image.h"

#include <algorithm>
#include <map>
#include <set>
#include <string>
#include <utility>
#include <vector>

namespace dicer::lif {
namespace {

constexpr const char* xml_key = "lif_xml";
// Past this, each image keeps only its own part.
constexpr int64_t most_shared_xml_bytes = 6 * MiB;
constexpr int64_t most_arrays = int64_t{1} << 18;

struct TileEntry {
    size_t image = 0;
    int64_t tile = 0;
};

struct LifDocument {
    std::shared_ptr<const File> file;
    ByteRange xml;
    Project project;
    std::vector<MemoryBlock> blocks;
    std::map<std::string, ByteRange> data_by_id;
    std::vector<TileEntry> tiles; // one for each entry
    Description common;

    ByteRange data_of(const std::string& block_id) const {
        const auto found = data_by_id.find(block_id);
        return found == data_by_id.end() ? ByteRange{} : found->second;
    }
};

void read_headers(LifDocument& document) {
    const File& file = *document.file;
    document.xml = xml_range(file);
    std::string xml = utf8_from_utf16(bytes_in(file, document.xml));
    const bool is_shared = std::ssize(xml) <= most_shared_xml_bytes;
    if (is_shared) {
        keep_metadata(document.common, xml_key, xml);
    }
    document.project = read_project(xml, !is_shared);
    document.blocks = read_blocks(file, document.xml.end(), document.project.version != 1);
    for (const MemoryBlock& block : document.blocks) {
        document.data_by_id.emplace(block.id, block.data);
    }
}

StoredTile stored_tile(const LifDocument& document, const TileEntry& entry) {
    const ImageElement& image = document.project.images[entry.image];
    return {.image = image,
            .tile = entry.tile,
            .block = document.data_of(image.block_id),
            .name = image.tile_count() == 1 ? image.path
                                            : fmt::format("{} tile {}", image.path, entry.tile)};
}

// What is left out keeps its number, so that the others are called the same either way.
std::vector<Entry> list_tiles(LifDocument& document, bool lenient) {
    std::vector<Entry> entries;
    int64_t number = 0;
    for (size_t n = 0; n < document.project.images.size(); ++n) {
        const ImageElement& image = document.project.images[n];
        const int64_t tiles = image.tile_count();
        if (number + tiles > most_arrays) {
            fail("it is past the limit of {} images and tiles", most_arrays);
        }
        const bool is_empty = image.is_empty && document.data_of(image.block_id).size == 0;
        int64_t listed = 0;
        for (; !is_empty && listed < tiles; ++listed) {
            const StoredTile stored = stored_tile(document, {.image = n, .tile = listed});
            if (lenient && !has_any_plane(stored)) {
                break;
            }
            entries.push_back({.id = std::to_string(number + listed), .name = stored.name});
            document.tiles.push_back({.image = n, .tile = listed});
        }
        if (listed < tiles) {
            document.common.notices.push_back(fmt::format(
                "{}: image '{}' has no pixels{}", document.file->name(), image.path,
                listed == 0 ? ", and is left out"
                            : fmt::format(" past its first {} of {} tiles", listed, tiles)));
        }
        number += tiles;
    }
    place_by_names(entries);
    return entries;
}

void note_photon_lists(LifDocument& document, bool has_images) {
    const std::vector<OtherElement>& others = document.project.others;
    const auto found = std::ranges::find(others, true, &OtherElement::is_photon_list);
    if (found == others.end()) {
        return;
    }
    const std::string text =
        fmt::format("'{}' is raw FLIM or FCS data, which dicer does not read; export it from LAS X",
                    found->path);
    if (!has_images) {
        fail("{}", text);
    }
    document.common.notices.push_back(fmt::format("{}: {}", document.file->name(), text));
}

PiecedImage read_entry(const LifDocument& document, size_t index, bool lenient) {
    const StoredTile stored = stored_tile(document, document.tiles[index]);
    PiecedImage image = read_tile(document.file, stored, lenient);
    const std::string& xml = stored.image.xml;
    if (stored.tile == 0 || std::ssize(xml) * stored.image.tile_count() <= most_shared_xml_bytes) {
        keep_metadata(image.description, "lif_image_xml", xml);
    }
    return image;
}

void account_for_blocks(const LifDocument& document, const std::vector<size_t>& indices,
                        ByteLedger& ledger, Inventory& inventory) {
    const std::string& name = document.file->name();
    const Metadata& kept = document.common.metadata;
    ledger.subtract({0, document.xml.end()});
    if (!kept || !inventory.held.has(HeldMetadata::any_array, {xml_key}, kept->at(xml_key))) {
        inventory.add_note("the XML header of " + name);
    }
    for (const MemoryBlock& block : document.blocks) {
        ledger.subtract(block.header);
    }
    // These are listed as arrays that were left out.
    const std::set compared(indices.begin(), indices.end());
    for (size_t n = 0; n < document.tiles.size(); ++n) {
        if (!compared.contains(n)) {
            const ImageElement& image = document.project.images[document.tiles[n].image];
            ledger.subtract(document.data_of(image.block_id));
        }
    }
    for (const OtherElement& other : document.project.others) {
        if (const ByteRange data = document.data_of(other.block_id); data.size > 0) {
            ledger.subtract(data);
            inventory.add_data(fmt::format("the data of '{}' in {}", other.path, name));
        }
    }
}

} // namespace

PiecedFile read_lif_file(const std::shared_ptr<const File>& file, bool lenient) {
    const auto document =
        std::make_shared<LifDocument>(LifDocument{.file = file, .common = {.format = "lif"}});
    std::vector<Entry> entries;
    concerning(file->name(), [&] {
        read_headers(*document);
        entries = list_tiles(*document, lenient);
        note_photon_lists(*document, !entries.empty());
    });
    return {.file = file,
            .common = document->common,
            .entries = std::move(entries),
            .read_image = [=](size_t index) { return read_entry(*document, index, lenient); },
            .account =
                [document](const std::vector<size_t>& indices, ByteLedger& ledger,
                           Inventory& inventory) {
                    account_for_blocks(*document, indices, ledger, inventory);
                },
            .held_bytes = document->xml.size / 2};
}

} // namespace dicer::lif
