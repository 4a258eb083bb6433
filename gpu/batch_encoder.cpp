#include "gpu/batch_encoder.h"

#include "gpu/operations.h"

#include <algorithm>

namespace dicer::gpu {
namespace {

BatchEncoder::Framing framing_of(const Codec& codec, const ChunkArray& array, int64_t chunk_bytes) {
    if (!has_own_encoder(codec) || codec.shuffle == Shuffle::bit || codec.delta_row > 0 ||
        codec.packs_bits) {
        return {};
    }
    const auto size = static_cast<size_t>(chunk_bytes);
    BatchEncoder::Framing framing{.splits = {{0, size}}};
    if (codec.is_blosc()) {
        framing.splits =
            framing.blosc.emplace(codec, array.shuffle_bytes, size, max_blosc_block).splits;
    }
    const bool has_long_split = std::ranges::any_of(framing.splits, [](const auto& split) {
        return split.bytes >= zstd::least_own_frame_bytes;
    });
    return has_long_split ? framing : BatchEncoder::Framing{};
}

// The most extents that one chunk comes down in.
int64_t most_extents(const BatchEncoder::Framing& framing) {
    int64_t count = 1;
    for (const BloscFrame::Split& split : framing.splits) {
        count += std::max<int64_t>(1, frame_needs(split.bytes).blocks);
    }
    return count;
}

int64_t download_room(const BatchEncoder::Framing& framing, int64_t chunk_bytes) {
    return chunk_bytes + most_extents(framing) * int64_t{sizeof(Wide)};
}

} // namespace

int64_t encoding_bytes(const Codec& codec, const ChunkArray& array, int64_t chunk_bytes) {
    const BatchEncoder::Framing framing = framing_of(codec, array, chunk_bytes);
    int64_t bytes = download_room(framing, chunk_bytes) +
                    most_extents(framing) * int64_t{sizeof(Extent)} +
                    (framing.splits.empty() ? 0 : round_up(chunk_bytes, 16)); // its planes
    for (const BloscFrame::Split& split : framing.splits) {
        bytes += frame_needs(split.bytes).device_bytes;
    }
    return bytes;
}

BatchEncoder::BatchEncoder(Queue& queue, const Target& target, ChunkArray array)
    : queue_(queue), target_(target), array_(std::move(array)),
      encoder_(target.codec, array_.shuffle_bytes), libzstd_(handover_compressor()) {}

std::vector<ConstBytes> BatchEncoder::frame_inputs(const Framing& framing, const Chunks& chunks) {
    Chunks planes = chunks;
    const auto& blosc = framing.blosc;
    const int64_t typesize = blosc ? static_cast<int64_t>(blosc->typesize) : array_.shuffle_bytes;
    if (target_.codec.shuffle == Shuffle::byte && typesize > 1) {
        planes.data = queue_.device(chunks.count * chunks.pitch);
        queue_.stream().launch(ShuffleKernel{
            chunks, planes, blosc ? static_cast<int64_t>(blosc->block_bytes) : chunks.bytes,
            typesize});
    }
    std::vector<ConstBytes> inputs;
    for (int64_t chunk = 0; chunk < chunks.count; ++chunk) {
        for (const auto [offset, bytes] : framing.splits) {
            inputs.emplace_back(planes.at(chunk) + offset, bytes);
        }
    }
    return inputs;
}

// Appends the chunk's extents. It plans none if Blosc might find that they save nothing, and would
// then need the chunk as it is.
std::vector<BatchEncoder::Delivery>
BatchEncoder::plan_deliveries(const Framing& framing, const FrameBatch& frames,
                              std::span<const ConstBytes> inputs, size_t chunk,
                              std::vector<Extent>& extents) {
    const size_t first_extent = extents.size();
    std::vector<Delivery> deliveries;
    size_t most_bytes = 0;
    for (size_t n = 0; n < framing.splits.size(); ++n) {
        const size_t frame = chunk * framing.splits.size() + n;
        const ConstBytes input = inputs[frame];
        const std::optional<size_t> size = frames.size(frame);
        if (size && (!framing.blosc || *size < input.size())) {
            deliveries.push_back({Delivery::Form::made, frame, extents.size()});
            frames.add_extents(frame, extents);
            most_bytes += *size;
        } else {
            deliveries.push_back(
                {size ? Delivery::Form::incompressible : Delivery::Form::handed_over, frame,
                 extents.size()});
            extents.push_back({input.data(), 0, std::ssize(input)});
            most_bytes += input.size();
        }
    }
    if (framing.blosc && framing.blosc->overhead() + most_bytes >= framing.blosc->size) {
        extents.resize(first_extent);
        return {};
    }
    return deliveries;
}

size_t BatchEncoder::assemble(const Framing& framing, const FrameBatch& frames,
                              std::span<const Delivery> deliveries, std::span<const Extent> extents,
                              ConstBytes downloaded, Bytes out) const {
    const auto put = [&](size_t split, Bytes room) {
        const Delivery& delivery = deliveries[split];
        const auto own = extents.subspan(delivery.first_extent);
        if (delivery.form == Delivery::Form::made) {
            return frames.write(delivery.frame, own, downloaded, room);
        }
        const ConstBytes input = downloaded.subspan(own[0].target, own[0].bytes);
        if (delivery.form == Delivery::Form::incompressible) {
            copy_bytes(input, room);
            return input.size();
        }
        return framing.blosc ? put_blosc_split(libzstd_, input, {}, room)
                             : libzstd_(input, {}, room.first(room.size() - 4));
    };
    const size_t size = framing.blosc ? framing.blosc->write(put, out) : put(0, out);
    if (size == 0) {
        fail("a chunk grew past the bound that its codec promises");
    }
    return encoder_.add_checksum(size, out);
}

void BatchEncoder::encode(const Chunks& chunks, const Grid& grid, std::span<Bytes> outs) {
    auto* flags =
        reinterpret_cast<std::uint8_t*>(queue_.filled(target_.skips_fill ? 0 : 1, chunks.count));
    if (target_.skips_fill) {
        queue_.stream().launch(DiffersKernel{chunks, upload_pattern(queue_, array_.fill), flags});
    }
    const auto differs = queue_.download(flags, chunks.count);
    const zstd::Distances distances = neighbour_distances(
        target_.codec, grid.chunk, grid.order, array_.element_bytes, array_.shuffle_bytes);
    const Framing framing = framing_of(target_.codec, array_, chunks.bytes);
    std::vector<ConstBytes> inputs;
    std::optional<FrameBatch> frames;
    if (!framing.splits.empty()) {
        inputs = frame_inputs(framing, chunks);
        frames.emplace(queue_, inputs, distances);
    }
    queue_.stream().synchronize();

    // Of each chunk that is not all fill: its frames, or else itself for the CPU's encoder.
    std::vector<std::vector<Delivery>> deliveries(outs.size());
    std::vector<size_t> first_extents;
    std::vector<Extent> extents;
    for (size_t n = 0; n < outs.size(); ++n) {
        first_extents.push_back(extents.size());
        if (differs[n] != 0 && frames) {
            deliveries[n] = plan_deliveries(framing, *frames, inputs, n, extents);
        }
        if (differs[n] != 0 && deliveries[n].empty()) {
            extents.push_back({chunks.at(static_cast<int64_t>(n)), 0, chunks.bytes});
        }
    }
    const ConstBytes downloaded =
        download_extents(queue_, extents, chunks.count * download_room(framing, chunks.bytes));
    for (size_t n = 0; n < outs.size(); ++n) {
        size_t size = 0;
        if (frames && !deliveries[n].empty()) {
            size = assemble(framing, *frames, deliveries[n], extents, downloaded, outs[n]);
        } else if (differs[n] != 0) {
            size =
                encoder_.encode(downloaded.subspan(extents[first_extents[n]].target, chunks.bytes),
                                distances, outs[n]);
        }
        outs[n] = outs[n].first(size);
    }
}

} // namespace dicer::gpu
