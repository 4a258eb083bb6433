#include "gpu/frame_batch.h"

#include <algorithm>
#include <array>

namespace dicer::gpu {
namespace {

// None for an input that goes to libzstd unseen.
std::vector<zstd::Block> blocks_of_frame(size_t input_bytes) {
    std::vector<zstd::Block> blocks;
    const auto size = static_cast<uint32_t>(input_bytes);
    for (uint32_t start = 0; size >= zstd::least_own_frame_bytes && start < size;
         start += zstd::block_bytes) {
        blocks.push_back({nullptr, start, std::min(zstd::block_bytes, size - start)});
    }
    return blocks;
}

} // namespace

FrameNeeds frame_needs(size_t input_bytes) {
    FrameNeeds needs;
    for (const zstd::Block& block : blocks_of_frame(input_bytes)) {
        ++needs.blocks;
        needs.device_bytes +=
            ZstdScratch(block.bytes).bytes + int64_t{sizeof(ZstdTask) + sizeof(ZstdResult)};
    }
    return needs;
}

FrameBatch::FrameBatch(Queue& queue, std::span<const ConstBytes> inputs,
                       const zstd::Distances& distances) {
    int64_t scratch_bytes = 0;
    for (const ConstBytes input : inputs) {
        const size_t first = tasks_.size();
        for (zstd::Block block : blocks_of_frame(input.size())) {
            block.data = reinterpret_cast<const uint8_t*>(input.data()) + block.start;
            tasks_.push_back({block, nullptr});
            scratch_bytes += ZstdScratch(block.bytes).bytes;
        }
        frames_.push_back({static_cast<uint32_t>(input.size()), first, tasks_.size()});
    }
    auto* scratch = reinterpret_cast<uint8_t*>(queue.device(scratch_bytes));
    for (ZstdTask& task : tasks_) {
        task.scratch = scratch;
        scratch += ZstdScratch(task.plain.bytes).bytes;
    }
    const int64_t count = std::ssize(tasks_);
    kernel_ = {.tasks = queue.upload(tasks_),
               .results =
                   reinterpret_cast<ZstdResult*>(queue.device(count * int64_t{sizeof(ZstdResult)})),
               .count = count,
               .distances = distances};
    queue.stream().launch(kernel_);
    results_ = queue.download(kernel_.results, count);
}

std::optional<size_t> FrameBatch::size(size_t frame, zstd::Handover handover) const {
    const auto [input_bytes, first, end] = frames_[frame];
    if (first == end) {
        return std::nullopt;
    }
    std::array<uint8_t, zstd::most_frame_header_bytes> header{};
    auto bytes =
        static_cast<size_t>(zstd::put_frame_header(header.data(), input_bytes) - header.data());
    zstd::Tally tally;
    for (const ZstdResult& result : results_.subspan(first, end - first)) {
        tally.add(result.tally);
        if (handover == zstd::Handover::by_rule && tally.suits_libzstd(input_bytes)) {
            return std::nullopt;
        }
        bytes += zstd::block_header_bytes + result.bytes;
    }
    return bytes;
}

void FrameBatch::add_extents(size_t frame, std::vector<Extent>& extents) const {
    for (size_t n = frames_[frame].first_block; n < frames_[frame].end_block; ++n) {
        const uint8_t* content = results_[n].storing == zstd::Storing::compressed
                                     ? tasks_[n].scratch
                                     : tasks_[n].plain.data;
        extents.push_back({reinterpret_cast<const std::byte*>(content), 0, results_[n].bytes});
    }
}

size_t FrameBatch::write(size_t frame, std::span<const Extent> extents, ConstBytes downloaded,
                         Bytes out) const {
    const auto [input_bytes, first, end] = frames_[frame];
    auto* start = reinterpret_cast<uint8_t*>(out.data());
    uint8_t* at = zstd::put_frame_header(start, input_bytes);
    for (size_t n = first; n < end; ++n) {
        const ZstdResult& result = results_[n];
        const bool is_compressed = result.storing == zstd::Storing::compressed;
        at = zstd::put_block_header(
            at, result.storing, is_compressed ? result.bytes : tasks_[n].plain.bytes, n + 1 == end);
        at = std::copy_n(reinterpret_cast<const uint8_t*>(&downloaded[extents[n - first].target]),
                         result.bytes, at);
    }
    return static_cast<size_t>(at - start);
}

} // namespace dicer::gpu
