#include "core/pipeline/worker.h"

#include "core/kernels/reduce.h"
#include "core/kernels/unions.h"

namespace dicer {

Worker::Worker(const Sweep& sweep, const Target& target, const Source& source, Sink& sink)
    : sweep_(sweep), target_(target), source_(source), sink_(sink), reader_(source.open()),
      copier_(source.info.type.bytes) {
    for (const Field& field : target.fields) {
        // A tuple is shuffled by its numbers.
        const int selector = field.only_selector;
        encoders_.emplace_back(target.codec, selector < 0
                                                 ? field.bytes
                                                 : source.info.type.members[selector].part_bytes);
    }
    if (encoders_.empty()) {
        encoders_.emplace_back(target.codec, source.info.type.bytes);
    }
}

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

void Worker::encode_array(Batch& batch, const ChunkId& id, ConstBytes chunk, ConstBytes fill,
                          Bytes out) {
    const bool skipped = target_.skips_fill && is_all(chunk, fill);
    batch.chunks.push_back({id, out.first(skipped ? 0 : encoders_[id.field].encode(chunk, out))});
}

void Worker::encode(Batch& batch) {
    const Slot& slot = *batch.slot;
    const Grid& grid = target_.levels[slot.level];
    const int64_t element_bytes = source_.info.type.bytes;
    const int64_t elements = element_count(grid.chunk);
    const Shape strides = packed_strides(grid.chunk, element_bytes, grid.order);
    Bytes free = batch.buffer.reserve(batch_bytes_per_chunk(sweep_.goal, target_, slot.level) *
                                      sweep_.batch_chunks);
    // What needs no compression is put together where it is sent from.
    const auto next_array = [&](int64_t bytes, Buffer& scratch) {
        const Bytes out = free.first(encoded_bound(bytes));
        free = free.subspan(out.size());
        const bool is_raw = target_.codec.compression == Compression::none;
        return std::pair(is_raw ? out.first(bytes) : scratch.reserve(bytes), out);
    };
    const auto scatter = [&](const Box& box, Bytes chunk) {
        if (box.shape != grid.chunk) {
            fill_elements(chunk, target_.fill);
        }
        copier_.copy(box.shape, slot.view.from(box.origin, slot.box.origin).read_only(),
                     {chunk.data(), strides});
    };
    for (const Box& box : batch.boxes) {
        if (target_.fields.empty()) {
            const auto [chunk, out] = next_array(elements * element_bytes, chunk_);
            scatter(box, chunk);
            encode_array(batch, {slot.level, 0, box}, chunk, target_.fill, out);
            continue;
        }
        const Bytes records = chunk_.reserve(elements * element_bytes);
        scatter(box, records);
        for (size_t n = 0; n < target_.fields.size(); ++n) {
            const auto [chunk, out] = next_array(elements * target_.fields[n].bytes, field_);
            unpack_union(target_.fields[n], records, element_bytes, chunk);
            encode_array(batch, {slot.level, n, box}, chunk, std::array{std::byte{0}}, out);
        }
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
