// An array's chunks as they are stored, for --codec copy.
#include "formats/zarr/zarr_chunks.h"

#include "core/codec/blosc_frame.h"
#include "core/codec/decoder.h"
#include "formats/zarr/chunk_file.h"
#include "formats/zarr/zarr_source.h"

#include <algorithm>
#include <memory>

namespace dicer::zarr {
namespace {

// Version 3 has words for it, and version 2 numbers, of which -1 lets the element's size choose.
Shuffle stated_shuffle(const Json& shuffle, int64_t element_bytes) {
    if (shuffle == "bitshuffle" || shuffle == 2 || (shuffle == -1 && element_bytes == 1)) {
        return Shuffle::bit;
    }
    return shuffle == "noshuffle" || shuffle == 0 ? Shuffle::none : Shuffle::byte;
}

int stated_number(const Json& value, int least, int most, int otherwise) {
    return value.is_number_integer() && value >= least && value <= most ? value.get<int>()
                                                                        : otherwise;
}

CodecStep step_from(const Filter& filter, const Json& settings, int64_t element_bytes) {
    CodecStep step{.filter = filter};
    const Json& level = member(settings, "level");
    if (filter.kind == Filter::blosc) {
        step.level = stated_number(member(settings, "clevel"), 0, 9, step.level);
        step.filter.width = stated_number(member(settings, "typesize"), 1, 255,
                                          static_cast<int>(blosc_typesize(element_bytes)));
        step.blosc_shuffle = stated_shuffle(member(settings, "shuffle"), element_bytes);
        if (const Json& name = member(settings, "cname"); name.is_string()) {
            step.blosc_compressor = name;
        }
    } else if (filter.kind == Filter::zstd) {
        step.level = stated_number(level, -131072, 22, step.level);
        step.has_zstd_checksum = member(settings, "checksum") == true;
    } else {
        step.level = stated_number(level, 0, 9, step.level);
    }
    return step;
}

class StoredChunkFinder {
public:
    explicit StoredChunkFinder(const ZarrArray& array)
        : array_(array), file_(array, std::make_unique<Decoder>()),
          per_file_(grid_shape(array.file_shape(), array.chunk)), entries_(entry_layout(array)) {}

    FoundChunk find(const Shape& index) {
        file_.open(join_keys(array_.path, chunk_key(array_, block_index(index, per_file_))));
        const int64_t entry = offset_of(index, entries_);
        if (!file_.has(entry)) {
            return {};
        }
        return {.object = file_.stored(entry), .name = [this, entry] { return file_.name(entry); }};
    }

private:
    ZarrArray array_;
    ChunkFile file_;
    Shape per_file_;
    Layout entries_;
};

} // namespace

StoredChunks zarr_chunks(const ZarrArray& array) {
    const ElementType& type = array.info.type;
    ChunkForm form{.chunk = array.chunk,
                   .order = array.chunk_order,
                   .big_endian = array.big_endian && word_bytes(type) > 1,
                   .fill = array.fill};
    for (size_t n = 0; n < array.filters.size(); ++n) {
        form.steps.push_back(step_from(array.filters[n], array.filter_settings.at(n), type.bytes));
    }
    return {form, [array] {
                return [finder = std::make_shared<StoredChunkFinder>(array)](const Shape& index) {
                    return finder->find(index);
                };
            }};
}

} // namespace dicer::zarr
