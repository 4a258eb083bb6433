#include "formats/hdf5/hdf5_remote.h"

#include "core/store/files.h"
#include "core/system/scouts.h"
#include "formats/hdf5/linked_files.h"
#include "formats/hdf5/remote_driver.h"

#include <algorithm>

namespace dicer::hdf5 {
namespace {

Scout chunk_scout(const std::shared_ptr<const Hdf5Array>& array) {
    return [array, far = open_input_file(array->file).far(),
            unread = std::make_shared<Buffer>()](const Box& box, Wishes& wishes) {
        if (wishes.is_for_indexes()) {
            return;
        }
        visit_cells(box, array->block, [&](const Shape& index, const Box&) {
            // Without the library's lock, which the readers need while this waits for room.
            if (const auto chunk = find_stored_chunk(array->dataset, scaled(index, array->block),
                                                     stored_bound(array->block_bytes()), *unread)) {
                wishes.range(far, chunk->offset, chunk->size);
            }
        });
    };
}

} // namespace

MakeScout hdf5_scout(const std::shared_ptr<const Hdf5Array>& array) {
    const ArrayInfo& info = array->description.info;
    if (!is_url(array->file)) {
        return nullptr;
    }
    if (array->offset) {
        const Shape strides = packed_strides(info.shape, info.type.bytes);
        return flat_scout(open_input_file(array->file),
                          strided_layout(info.shape, strides, *array->offset), info.type.bytes);
    }
    if (array->description.chunk.empty()) {
        return nullptr;
    }
    return [array] { return chunk_scout(array); };
}

std::function<void(int64_t offset, Bytes out)> external_bytes(const H5Id& dataset) {
    return [pieces = external_pieces(dataset)](int64_t offset, Bytes out) {
        std::ranges::fill(out, std::byte{0});
        for (const ExternalPiece& piece : pieces) {
            if (offset >= piece.bytes) {
                offset -= piece.bytes;
                continue;
            }
            const File file = open_input_file(piece.path);
            const int64_t wanted = std::min(std::ssize(out), piece.bytes - offset);
            const int64_t left = piece.offset < 0 ? 0 : file.size() - piece.offset - offset;
            if (left > 0) {
                file.read_at(piece.offset + offset, out.first(std::min(wanted, left)));
            }
            out = out.subspan(wanted);
            offset = 0;
            if (out.empty()) {
                return;
            }
        }
    };
}

} // namespace dicer::hdf5
