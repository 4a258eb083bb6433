#include "zstd_encoder.h"

#include "core/codec/zstd/frame_encoder.h"
#include "core/codec/zstd/headers.h"

#include <hwy/targets.h>
#include <zstd.h>

#include <cstdlib>
#include <random>
#include <vector>

namespace dicer {
namespace {

// A short input must be able to stand for several blocks. So it is a list of steps of four bytes:
// a kind, a symbol, and a length as a mantissa and an exponent.
std::vector<std::byte> expanded(std::string_view steps, uint32_t distance) {
    std::vector<std::byte> data;
    std::minstd_rand random;
    for (; steps.size() >= 4 && data.size() <= zstd::window_bytes; steps.remove_prefix(4)) {
        const auto field = [&](size_t n) { return uint32_t{static_cast<uint8_t>(steps[n])}; };
        const uint32_t kind = field(0) % 4;
        const uint32_t spread = field(0) / 4;
        for (uint32_t left = field(2) << field(3) % 11; left > 0; --left) {
            auto symbol = field(1);
            if (kind == 1) {
                symbol += static_cast<uint32_t>(random() % (4 * spread + 4));
            } else if (kind == 2) { // each half as likely as the last
                symbol += spread * (30 - zstd::top_bit(static_cast<uint32_t>(random())));
            }
            const bool repeats = kind == 3 && data.size() >= distance &&
                                 (spread == 0 || random() % (spread + 1) > 0);
            data.push_back(repeats ? data[data.size() - distance] : static_cast<std::byte>(symbol));
        }
    }
    for (const char byte : steps.substr(0, 3)) {
        data.push_back(static_cast<std::byte>(byte));
    }
    return data;
}

} // namespace

void zstd_encoder(std::string_view input) {
    if (input.size() < 4) {
        return;
    }
    const auto head = load<uint32_t>(input.data());
    const uint32_t distance = 1 + (head % zstd::window_bytes >> (head >> 19U) % 20);
    const std::vector<std::byte> data = expanded(input.substr(4), distance);
    if (data.empty()) {
        return;
    }
    hwy::DisableTargets(head >> 31U == 0 ? 0 : HWY_AVX3 | HWY_AVX3_DL);
    static zstd::FrameEncoder encoder;
    std::vector<std::byte> frame(ZSTD_compressBound(data.size()));
    const size_t size = encoder.encode(data, {1, distance}, frame, zstd::Handover::never).value();
    std::vector<std::byte> back(data.size());
    if (ZSTD_decompress(back.data(), back.size(), frame.data(), size) != data.size() ||
        back != data) {
        std::abort();
    }
}

} // namespace dicer
