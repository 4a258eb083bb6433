#include "gpu/batch_encoder.h"

#include "gpu/operations.h"

#include <zstd.h>

#include <algorithm>
#include <numeric>

namespace dicer::gpu {
namespace {

// nvCOMP is fastest on many inputs of this size.
constexpr size_t split_bytes = 64 * KiB;

// nvCOMP has no levels, so a user who asks for a high one gets the CPU's library.
bool is_fast_level(const Codec& codec) {
    switch (codec.compression) {
    case Compression::zstd:
        return codec.level <= 3;
    case Compression::blosc_zstd:
        return codec.level == 1 || codec.level == 2;
    case Compression::blosc_lz4:
        return codec.level > 0;
    default:
        return false;
    }
}

// Whether a chunk is worth storing in its compressed form.
bool saves_space(const Compressing& compressing, std::span<const Extent> splits,
                 int64_t chunk_bytes) {
    const int64_t overhead =
        compressing.frame ? static_cast<int64_t>(compressing.frame->overhead()) : 0;
    return std::transform_reduce(splits.begin(), splits.end(), overhead, std::plus{},
                                 std::mem_fn(&Extent::bytes)) < chunk_bytes;
}

} // namespace

std::optional<Compressing> device_compression(const Gpu& gpu, const Codec& codec,
                                              const ChunkArray& array, int64_t chunk_bytes) {
    if (!gpu.can_compress() || !is_fast_level(codec) || codec.shuffle == Shuffle::bit ||
        codec.has_prefilter()) {
        return std::nullopt;
    }
    const auto size = static_cast<size_t>(chunk_bytes);
    Compressing compressing{codec.compression == Compression::blosc_lz4 ? Algorithm::lz4
                                                                        : Algorithm::zstd,
                            {},
                            {{0, size}}};
    if (codec.is_blosc()) {
        const auto planes = static_cast<size_t>(
            codec.shuffle == Shuffle::byte && array.shuffle_bytes <= 16 ? array.shuffle_bytes : 1);
        compressing.splits =
            compressing.frame.emplace(codec, array.shuffle_bytes, size, planes * split_bytes)
                .splits;
    }
    for (const auto [offset, bytes] : compressing.splits) {
        if (offset % compression_alignment != 0 || bytes > most_compressed_input) {
            return std::nullopt;
        }
        compressing.longest = std::max(compressing.longest, bytes);
    }
    return compressing;
}

BatchEncoder::BatchEncoder(Queue& queue, const Target& target, ChunkArray array)
    : queue_(queue), target_(target), array_(std::move(array)),
      encoder_(target.codec, array_.shuffle_bytes) {}

std::vector<Extent> BatchEncoder::compress(const Compressing& compressing, const Chunks& chunks) {
    Chunks planes = chunks;
    if (const auto& frame = compressing.frame;
        frame && frame->typesize > 1 && target_.codec.shuffle == Shuffle::byte) {
        planes.data = queue_.device(chunks.count * chunks.pitch);
        queue_.stream().launch(ShuffleKernel{chunks, planes,
                                             static_cast<int64_t>(frame->block_bytes),
                                             static_cast<int64_t>(frame->typesize)});
    }
    const int64_t count = chunks.count * std::ssize(compressing.splits);
    const CompressionNeeds needs =
        queue_.gpu().compression_needs(compressing.algorithm, count, compressing.longest);
    const int64_t pitch = round_up(static_cast<int64_t>(needs.output_bytes), 16);
    std::byte* packed = queue_.device(count * pitch);
    std::vector<const std::byte*> inputs;
    std::vector<size_t> input_bytes;
    std::vector<std::byte*> outputs;
    for (int64_t chunk = 0; chunk < chunks.count; ++chunk) {
        for (const auto [offset, bytes] : compressing.splits) {
            outputs.push_back(packed + std::ssize(inputs) * pitch);
            inputs.push_back(planes.at(chunk) + offset);
            input_bytes.push_back(bytes);
        }
    }
    const CompressionBatch batch{compressing.algorithm,
                                 inputs.size(),
                                 compressing.longest,
                                 queue_.upload(inputs),
                                 queue_.upload(input_bytes),
                                 queue_.upload(outputs),
                                 reinterpret_cast<size_t*>(queue_.device(count * 8)),
                                 reinterpret_cast<int*>(queue_.device(count * 4)),
                                 queue_.device(static_cast<int64_t>(needs.temporary_bytes)),
                                 needs.temporary_bytes};
    queue_.stream().compress(batch);
    const auto sizes = queue_.download(batch.output_bytes, count);
    const auto statuses = queue_.download(batch.statuses, count);
    queue_.stream().synchronize();

    std::vector<Extent> extents;
    for (size_t n = 0; n < inputs.size(); ++n) {
        if (statuses[n] != 0 || sizes[n] == 0) {
            fail("nvCOMP failed to compress a chunk (status {}); --device cpu does without it",
                 statuses[n]);
        }
        extents.push_back({sizes[n] < input_bytes[n] ? outputs[n] : inputs[n], 0,
                           static_cast<int64_t>(std::min(sizes[n], input_bytes[n]))});
    }
    return extents;
}

// Gives each extent its place in the result. `room` bounds that, and keeps the scratch memory's
// size from following the data.
ConstBytes BatchEncoder::download(std::vector<Extent>& extents, int64_t room) {
    CompactKernel kernel{.count = std::ssize(extents), .target = queue_.device(room)};
    int64_t end = 0;
    for (Extent& extent : extents) {
        extent.target = std::exchange(end, end + round_up(extent.bytes, 16));
        kernel.longest = std::max(kernel.longest, extent.bytes);
    }
    kernel.extents = queue_.upload(extents);
    queue_.stream().launch(kernel);
    const Bytes host = queue_.pinned(room);
    queue_.stream().copy(host.data(), kernel.target, end);
    queue_.stream().synchronize();
    return host;
}

size_t BatchEncoder::assemble(const Compressing& compressing, std::span<const Extent> extents,
                              ConstBytes downloaded, Bytes out) const {
    const auto put = [&](size_t n, Bytes room) {
        std::ranges::copy(downloaded.subspan(extents[n].target, extents[n].bytes), room.begin());
        return static_cast<size_t>(extents[n].bytes);
    };
    const size_t size = compressing.frame ? compressing.frame->write(put, out) : put(0, out);
    // Some Zarr readers need the frame to state it, which the format leaves optional.
    if (!compressing.frame && ZSTD_getFrameContentSize(out.data(), size) != compressing.longest) {
        fail("nvCOMP's zstd frames do not state their size; use blosc-zstd, or --device cpu");
    }
    return encoder_.add_checksum(size, out);
}

void BatchEncoder::encode(const Chunks& chunks, std::span<Bytes> outs) {
    auto* flags =
        reinterpret_cast<std::uint8_t*>(queue_.filled(target_.skips_fill ? 0 : 1, chunks.count));
    if (target_.skips_fill) {
        queue_.stream().launch(DiffersKernel{chunks, upload_pattern(queue_, array_.fill), flags});
    }
    const auto differs = queue_.download(flags, chunks.count);
    const auto compressing = device_compression(queue_.gpu(), target_.codec, array_, chunks.bytes);
    const std::vector<Extent> splits =
        compressing ? compress(*compressing, chunks) : std::vector<Extent>{};
    queue_.stream().synchronize();

    // Of each chunk that is not all fill: its splits, or else itself for the CPU's encoder.
    struct Share {
        size_t first = 0;
        bool is_compressed = false;
    };
    const size_t per_chunk = splits.size() / outs.size();
    std::vector<Share> shares;
    std::vector<Extent> extents;
    for (size_t n = 0; n < outs.size(); ++n) {
        const auto own = std::span(splits).subspan(n * per_chunk, per_chunk);
        shares.push_back(
            {extents.size(), compressing && saves_space(*compressing, own, chunks.bytes)});
        if (differs[n] != 0 && shares[n].is_compressed) {
            extents.insert(extents.end(), own.begin(), own.end());
        } else if (differs[n] != 0) {
            extents.push_back({chunks.at(static_cast<int64_t>(n)), 0, chunks.bytes});
        }
    }
    const ConstBytes downloaded =
        download(extents, chunks.count * chunks.pitch + 16 * std::ssize(splits));
    for (size_t n = 0; n < outs.size(); ++n) {
        const auto own = std::span(extents).subspan(shares[n].first);
        outs[n] = outs[n].first(
            differs[n] == 0 ? 0
            : shares[n].is_compressed
                ? assemble(*compressing, own, downloaded, outs[n])
                : encoder_.encode(downloaded.subspan(own[0].target, chunks.bytes), {}, outs[n]));
    }
}

} // namespace dicer::gpu
