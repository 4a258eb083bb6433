// What happens to a batch of chunks beside the scatter.
#pragma once

#include "gpu/kernels/grid.h"

namespace dicer::gpu {

// Chunks of one size, `pitch` bytes apart. Both the start and the pitch are multiples of 16.
struct Chunks {
    std::byte* data = nullptr;
    int64_t bytes = 0;
    int64_t pitch = 0;
    int64_t count = 0;

    DICER_HOST_DEVICE std::byte* at(int64_t chunk) const { return data + chunk * pitch; }
};

// A value repeated until it fills a whole number of 16-byte units.
struct Pattern {
    const std::byte* data = nullptr;
    int64_t bytes = 0;

    DICER_HOST_DEVICE const std::byte* at(int64_t offset) const {
        return data + (bytes == 16 ? offset & 15 : offset % bytes);
    }
};

// Fills the listed chunks, whose padding the scatter then leaves alone. A union's fill is a record.
struct FillKernel {
    Chunks chunks;
    const int64_t* listed = nullptr;
    int64_t count = 0;
    Pattern fill;

    LaunchGrid grid() const { return flat_grid(chunks.pitch / 16, count); }

    template <class Block> DICER_HOST_DEVICE void run(const Block& block) const {
        for_each_flat(block, chunks.pitch / 16, count, [&](int64_t item, int64_t i) {
            move_unit<Wide>(chunks.at(listed[item]) + 16 * i, fill.at(16 * i));
        });
    }
};

// Sets the flag, which is 0 beforehand, of each chunk that is not all fill.
struct DiffersKernel {
    Chunks chunks;
    Pattern fill;
    std::uint8_t* flags = nullptr;

    DICER_HOST_DEVICE int64_t units() const { return (chunks.bytes + 15) / 16; }
    LaunchGrid grid() const { return flat_grid(units(), chunks.count); }

    template <class Block> DICER_HOST_DEVICE void run(const Block& block) const {
        int64_t flagged = -1; // spares the flag a store from every unit
        for_each_flat(block, units(), chunks.count, [&](int64_t chunk, int64_t i) {
            if (chunk != flagged && differs(chunks.at(chunk), 16 * i)) {
                flags[chunk] = 1;
                flagged = chunk;
            }
        });
    }

    DICER_HOST_DEVICE bool differs(const std::byte* chunk, int64_t offset) const {
        if (offset + 16 <= chunks.bytes) {
            const auto found = load_aligned<Wide>(chunk + offset);
            const auto expected = load_aligned<Wide>(fill.at(offset));
            return found.low != expected.low || found.high != expected.high;
        }
        while (offset < chunks.bytes && chunk[offset] == *fill.at(offset)) {
            ++offset;
        }
        return offset < chunks.bytes;
    }
};

// Blosc's byte shuffle, block by block. A thread gathers four bytes of a plane where it can.
struct ShuffleKernel {
    Chunks from;
    Chunks to;
    int64_t block_bytes = 0;
    int64_t typesize = 1;

    DICER_HOST_DEVICE int64_t step() const { return from.bytes % (4 * typesize) == 0 ? 4 : 1; }
    LaunchGrid grid() const { return flat_grid(from.bytes / typesize / step(), from.count); }

    template <class Block> DICER_HOST_DEVICE void run(const Block& block) const {
        const int64_t width = step();
        for_each_flat(
            block, from.bytes / typesize / width, from.count, [&](int64_t chunk, int64_t i) {
                const int64_t offset = i * width * typesize;
                const int64_t start = offset - offset % block_bytes;
                const int64_t plane_bytes =
                    (from.bytes - start < block_bytes ? from.bytes - start : block_bytes) /
                    typesize;
                const std::byte* in = from.at(chunk) + offset;
                std::byte* out = to.at(chunk) + start + (offset - start) / typesize;
                for (int64_t plane = 0; plane < typesize; ++plane, out += plane_bytes) {
                    std::uint32_t packed = 0;
                    for (int k = 0; k < width; ++k) {
                        packed |= static_cast<std::uint32_t>(in[k * typesize + plane]) << 8 * k;
                    }
                    width == 4 ? store_aligned(out, packed)
                               : store(out, static_cast<std::uint8_t>(packed));
                }
            });
    }
};

struct Extent {
    const std::byte* source;
    int64_t target; // a multiple of 16
    int64_t bytes;
};

// Packs what is to be downloaded, so that one copy moves it and nothing else.
struct CompactKernel {
    const Extent* extents = nullptr;
    int64_t count = 0;
    int64_t longest = 0;
    std::byte* target = nullptr;

    LaunchGrid grid() const { return flat_grid((longest + 15) / 16, count); }

    template <class Block> DICER_HOST_DEVICE void run(const Block& block) const {
        for_each_flat(block, (longest + 15) / 16, count, [&](int64_t item, int64_t i) {
            const Extent extent = extents[item];
            const std::byte* from = extent.source + 16 * i;
            std::byte* to = target + extent.target + 16 * i;
            const int64_t left = extent.bytes - 16 * i;
            if (left >= 16 && reinterpret_cast<std::uintptr_t>(from) % 16 == 0) {
                move_unit<Wide>(to, from);
            } else if (left > 0) {
                memcpy(to, from, static_cast<std::size_t>(left < 16 ? left : 16));
            }
        });
    }
};

} // namespace dicer::gpu
