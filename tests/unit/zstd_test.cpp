// libzstd must give back every frame that dicer's encoder makes.
#include "core/codec/zstd/frame_encoder.h"
#include "core/codec/zstd/handover.h"
#include "core/codec/zstd/huffman.h"
#include "tests/unit/support.h"

#include <hwy/targets.h>
#include <zstd.h>

#include <algorithm>
#include <numeric>

namespace dicer::test {
namespace {

using zstd::Distances;
using zstd::Handover;

std::optional<Data> own_frame(const Data& data, const Distances& distances, Handover handover) {
    static zstd::FrameEncoder encoder; // so that what one frame leaves behind meets the next
    Data frame(ZSTD_compressBound(data.size()));
    const std::optional<size_t> size = encoder.encode(data, distances, frame, handover);
    if (!size) {
        return std::nullopt;
    }
    frame.resize(*size);
    return frame;
}

Data decodable_frame(const Data& data, const Distances& distances) {
    Data frame = own_frame(data, distances, Handover::never).value();
    Data back(data.size());
    REQUIRE(ZSTD_getFrameContentSize(frame.data(), frame.size()) == data.size());
    REQUIRE(ZSTD_decompress(back.data(), back.size(), frame.data(), frame.size()) == data.size());
    REQUIRE((back == data));
    return frame;
}

// Bytes drawn with these odds.
Data drawn(Random& random, int64_t count, const std::vector<double>& odds) {
    std::minstd_rand engine(static_cast<unsigned>(random.between(1, 1 << 30)));
    std::discrete_distribution<int> draw(odds.begin(), odds.end());
    Data data(count);
    std::ranges::generate(data, [&] { return static_cast<std::byte>(draw(engine)); });
    return data;
}

// Some symbols, anywhere among the 256, whose odds fall by a fixed factor.
std::vector<double> skewed_odds(Random& random) {
    std::vector<double> odds(256);
    const auto factor = random.pick<double>({0.01, 0.3, 0.5, 0.618, 0.9, 0.98, 1});
    double weight = 1;
    const int64_t last = random.between(1, 255);
    for (auto n = random.pick<int64_t>({1, 2, 3, 12, 40, 900}); n > 0; --n) {
        odds[random.between(0, last)] += weight;
        weight *= factor;
    }
    return odds;
}

// Makes stretches of any length and alignment repeat what lies `distance` before.
void plant_runs(Random& random, Data& data, int64_t distance) {
    const auto longest_gap = random.pick<int64_t>({6, 70, 3000, 200000});
    const auto longest_run = random.pick<int64_t>({9, 150, 5000, 300000});
    for (int64_t at = distance; at < std::ssize(data); at += random.between(1, longest_gap)) {
        for (const int64_t end = std::min(std::ssize(data), at + random.between(1, longest_run));
             at < end; ++at) {
            data[at] = data[at - distance];
        }
    }
}

} // namespace

TEST_CASE("zstd: every short length, and those around a block's end") {
    Random random(1);
    std::vector<int64_t> lengths(600);
    std::iota(lengths.begin(), lengths.end(), 1);
    for (const int64_t past : {-5, -1, 0, 1, 3, 4, 65}) {
        lengths.push_back(zstd::block_bytes + past);
    }
    for (const int64_t length : lengths) {
        CAPTURE(length);
        Data data = drawn(random, length, skewed_odds(random));
        decodable_frame(data, {});
        plant_runs(random, data, 7);
        decodable_frame(data, {1, 7});
    }
}

TEST_CASE("zstd: skewed bytes with runs give one frame on every instruction set") {
    Random random(2);
    for (int trial = 0; trial < 120; ++trial) {
        CAPTURE(trial);
        const int64_t length = random.between(1, trial % 20 == 0 ? 700000 : 50000);
        const auto distance = static_cast<uint32_t>(random.pick<int64_t>(
            {1, 2, 3, 64, 4096, random.between(1, std::min<int64_t>(length, zstd::window_bytes))}));
        Data data = drawn(random, length, skewed_odds(random));
        if (trial % 3 > 0) {
            plant_runs(random, data, distance);
        }
        const Distances distances{5, distance, zstd::window_bytes};
        const Data frame = decodable_frame(data, distances);
        // The encoder has a target more than the other kernels.
        for (int64_t left = hwy::SupportedTargets(); left != 0; left &= left - 1) {
            hwy::SetSupportedTargetsForTest(left & -left);
            CHECK((own_frame(data, distances, Handover::never) == frame));
        }
        hwy::SetSupportedTargetsForTest(0);
    }
}

TEST_CASE("zstd: constant and alternating bytes, and the most runs that a block can hold") {
    Random random(3);
    const int64_t length = zstd::window_bytes + zstd::block_bytes + 2;
    Data data(length, std::byte{7});
    CHECK(decodable_frame(data, {1}).size() == 10 + 6 * 4);
    for (int64_t n = 0; n < length; n += 2) {
        data[n] = std::byte{200};
    }
    CHECK(decodable_frame(data, {2}).size() < 200);
    CHECK(decodable_frame(data, {1}).size() < length / 8 + 500);
    data = random.bytes(length);
    CHECK(decodable_frame(data, {1, 64}).size() == 10 + 6 * 3 + length);
    for (int64_t n = 4; n < length; ++n) {
        data[n] = n / 4 % 2 == 1 ? data[n - 4] : data[n];
    }
    CHECK(decodable_frame(data, {4}).size() < 0.52 * length);
    data = random.bytes(length);
    std::copy_n(data.begin(), length - zstd::window_bytes, data.begin() + zstd::window_bytes);
    CHECK(decodable_frame(data, {zstd::window_bytes}).size() < zstd::window_bytes + 100);
}

TEST_CASE("zstd: a symbol that occurs once is coded, wherever the sample misses it") {
    Random random(4);
    const Data common = drawn(random, 40000, {9, 3, 1});
    for (int64_t symbol = 3; symbol < 256; ++symbol) {
        Data data = common;
        data[symbol % 2 == 0 ? random.between(0, 39999) : 40000 - symbol / 2] =
            static_cast<std::byte>(symbol);
        CHECK(decodable_frame(data, {}).size() < 10000);
    }
}

TEST_CASE("zstd: codes are complete and at most 11 bits long, however deep their tree") {
    for (uint32_t chain = 2; chain <= 24; ++chain) {
        for (const uint32_t rare : {0U, 1U, 100U, 256 - chain}) {
            std::vector<uint32_t> counts(rare + 2, 1);
            while (counts.size() < rare + chain) { // Fibonacci's numbers make the deepest
                counts.push_back(counts.back() + counts[counts.size() - 2]);
            }
            std::vector<uint32_t> keys;
            keys.reserve(counts.size());
            for (const uint32_t count : counts) {
                keys.push_back(zstd::symbol_key(static_cast<uint32_t>(keys.size()), count));
            }
            zstd::HuffmanCode code{};
            code.build(keys.data(), static_cast<uint32_t>(keys.size()));
            uint32_t space = 0;
            for (size_t symbol = 0; symbol < keys.size(); ++symbol) {
                REQUIRE((code.lengths[symbol] >= 1 && code.lengths[symbol] <= 11));
                space += 2048U >> code.lengths[symbol];
            }
            CHECK(space == 2048);
        }
    }
}

TEST_CASE("zstd: codes whose described lengths are all the same") {
    Random random(5);
    for (const int symbols : {2, 32, 33, 64, 128, 129, 193}) {
        std::vector<double> odds(symbols, 1);
        odds.back() = symbols == 129 ? 128 : symbols == 193 ? 64 : 1;
        CHECK(decodable_frame(drawn(random, 131072, odds), {}).size() < 0.9 * 131072);
    }
}

TEST_CASE("zstd: a frame that does not fit is reported, and nothing is written past the room") {
    Random random(6);
    const Data data = drawn(random, 200000, {5, 4, 3, 2, 1});
    const size_t size = decodable_frame(data, {}).size();
    zstd::FrameEncoder encoder;
    for (const size_t room : {size_t{0}, size_t{5}, size / 2, size - 1, size}) {
        Data out(size + 1, std::byte{0xAA});
        CHECK(encoder.encode(data, {}, Bytes(out).first(room), Handover::never) ==
              (room == size ? size : 0));
        CHECK(std::count(out.begin() + room, out.end(), std::byte{0xAA}) == size + 1 - room);
    }
}

TEST_CASE("zstd: noise is kept, and repeats at any other distance go to libzstd") {
    Random random(7);
    const Data noise = drawn(random, 2 * zstd::block_bytes, std::vector<double>(60, 1));
    CHECK(own_frame(noise, {1, 64, 4096}, Handover::by_rule).has_value());
    for (const int64_t period : {3, 251, 5000, 77777, 140001}) {
        Data data = noise;
        for (int64_t n = period; n < std::ssize(data); ++n) {
            data[n] = data[n - period];
        }
        CHECK(!own_frame(data, {1, 64, 4096}, Handover::by_rule).has_value());
    }
}

} // namespace dicer::test
