#include "core/codec/checksum.h"

#include "core/array/scalars.h"

#include <isa-l/crc.h>
#include <libdeflate.h>

#include <algorithm>
#include <array>

namespace dicer {

uint32_t crc32c_of(ConstBytes bytes) {
    uint32_t crc = 0xffffffff;
    while (!bytes.empty()) {
        const size_t count = std::min<size_t>(bytes.size(), GiB); // ISA-L counts in int
        // It only reads the buffer, though its signature does not say so.
        auto* data =
            const_cast<unsigned char*>(reinterpret_cast<const unsigned char*>(bytes.data()));
        crc = crc32_iscsi(data, static_cast<int>(count), crc);
        bytes = bytes.subspan(count);
    }
    return ~crc;
}

uint32_t fletcher32_of(ConstBytes bytes) {
    const auto folded = [](uint64_t value) { return value == 0 ? 0 : (value - 1) % 0xffff + 1; };
    const auto word_at = [](const std::byte* at) {
        const uint32_t word = load<uint16_t>(at);
        return (word & 0xffU) << 8U | word >> 8U;
    };
    uint64_t sum = 0;
    uint64_t sum_of_sums = 0;
    // Lanes that each take every sixteenth word run side by side, for as long as 32 bits hold.
    constexpr size_t lanes = 16;
    constexpr size_t rows = 128;
    for (; bytes.size() >= 2 * lanes * rows; bytes = bytes.subspan(2 * lanes * rows)) {
        std::array<uint32_t, lanes> sums{};
        std::array<uint32_t, lanes> totals{};
        for (size_t row = 0; row < rows; ++row) {
            for (size_t lane = 0; lane < lanes; ++lane) {
                sums[lane] += word_at(bytes.data() + 2 * (row * lanes + lane));
                totals[lane] += sums[lane];
            }
        }
        sum_of_sums += sum * lanes * rows;
        for (size_t lane = 0; lane < lanes; ++lane) {
            sum += sums[lane];
            sum_of_sums += uint64_t{totals[lane]} * lanes - lane * sums[lane];
        }
        sum = folded(sum);
        sum_of_sums = folded(sum_of_sums);
    }
    for (size_t i = 0; i < bytes.size(); i += 2) {
        sum +=
            i + 1 < bytes.size() ? word_at(&bytes[i]) : std::to_integer<uint32_t>(bytes[i]) << 8U;
        sum_of_sums += sum;
    }
    return static_cast<uint32_t>(folded(sum_of_sums) << 16U | folded(sum));
}

uint32_t zip_crc32_of(uint32_t so_far, ConstBytes bytes) {
    return libdeflate_crc32(so_far, bytes.data(), bytes.size());
}

} // namespace dicer
