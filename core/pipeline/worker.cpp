#include "core/pipeline/worker.h"

#include "core/kernels/reduce.h"

namespace dicer {

Worker::Worker(const Sweep& sweep, const Target& target, const Source& source, Sink& sink)
    : sweep_(sweep), target_(target), source_(source), sink_(sink), reader_(source.open()),
      copier_(source.info.type.bytes), encoder_(target.codec, source.info.type.bytes) {}

void Worker::reduce(const Job& job) {
    const Pyramid& pyramid = target_.pyramid;
    const Shape& factors = pyramid.factors[sweep_.goal.level];
    const Shape shape = current_shape(source_);
    const Box piece = intersection(job.piece, whole(shape));
    const Box result =
        intersection({block_index(piece.origin, factors), grid_shape(piece.shape, factors)},
                     whole(reduced_shape(shape, factors, pyramid.round_down)));
    reduce_box(pyramid.method, factors, source_.info.type, piece.shape,
               job.slot->view.from(piece.origin, job.slot->box.origin).read_only(), result.shape,
               job.reduced->view.from(result.origin, job.reduced->box.origin));
}

void Worker::encode(Batch& batch) {
    const Slot& slot = *batch.slot;
    const Grid& grid = target_.levels[slot.level];
    const int64_t element_bytes = source_.info.type.bytes;
    const int64_t chunk_bytes = element_count(grid.chunk) * element_bytes;
    const Shape strides = packed_strides(grid.chunk, element_bytes, grid.order);
    const int64_t room = batch_bytes_per_chunk(sweep_.goal, target_, slot.level);
    Bytes free = batch.buffer.reserve(room * sweep_.batch_chunks);
    for (Box& box : batch.boxes) {
        const Bytes out = free.first(room);
        const Bytes chunk = target_.codec.compression == Compression::none
                                ? out.first(chunk_bytes)
                                : chunk_.reserve(chunk_bytes);
        if (box.shape != grid.chunk) {
            fill_elements(chunk, target_.fill);
        }
        copier_.copy(box.shape, slot.view.from(box.origin, slot.box.origin).read_only(),
                     {chunk.data(), strides});
        const bool skipped = target_.skips_fill && is_all(chunk, target_.fill);
        const size_t size = skipped ? 0 : encoder_.encode(chunk, out);
        batch.chunks.push_back({{slot.level, std::move(box)}, out.first(size)});
        free = free.subspan(room);
    }
}

void Worker::run(const Job& job) {
    switch (job.kind) {
    case Job::Kind::read:
        reader_->read(job.piece, job.slot->view.from(job.piece.origin, job.slot->box.origin));
        break;
    case Job::Kind::reduce:
        reduce(job);
        break;
    case Job::Kind::encode:
        encode(*job.batch);
        break;
    case Job::Kind::place:
        for (EncodedChunk& chunk : job.batch->chunks) {
            chunk.write = sink_.place(chunk.id, chunk.bytes);
        }
        break;
    case Job::Kind::write:
        for (const EncodedChunk& chunk : job.batch->chunks) {
            if (chunk.write) {
                chunk.write(chunk.bytes);
            }
        }
        job.batch->chunks.clear();
        break;
    }
}

} // namespace dicer
