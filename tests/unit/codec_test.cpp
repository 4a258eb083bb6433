#include "core/codec/checksum.h"
#include "core/codec/decoder.h"
#include "core/codec/encode.h"
#include "core/codec/hash.h"
#include "core/system/file.h"
#include "core/verify/plain_decoder.h"
#include "tests/unit/support.h"

#include <blosc.h>

namespace dicer::test {
namespace {

// Noise in the low byte of each element, and little in the rest, unless `all_noise`.
Data textured(Random& random, int64_t count, int64_t width, bool all_noise) {
    Data data = random.bytes(count * width);
    for (int64_t i = 0; i < std::ssize(data) && !all_noise; ++i) {
        data[i] &=
            i % width == 0 ? std::byte{0x3f} : std::byte{i % 97 == 0 ? uint8_t{1} : uint8_t{0}};
    }
    return data;
}

Data encoded(const Codec& codec, int64_t width, const Data& data) {
    Data out(encoded_bound(std::ssize(data)));
    out.resize(Encoder(codec, width).encode(data, {1}, out));
    return out;
}

void check_with_c_blosc(const Codec& codec, int64_t width, const Data& data) {
    const Data frame = encoded(codec, width, data);
    size_t size = 0;
    REQUIRE(blosc_cbuffer_validate(frame.data(), frame.size(), &size) == 0);
    Data back(size);
    CHECK(blosc_decompress_ctx(frame.data(), back.data(), size, 1) == std::ssize(data));
    CHECK((back == data));
    CHECK(frame.size() <= data.size() + 16);
}

} // namespace

TEST_CASE("c-blosc reads dicer's frames") {
    Random random(1);
    for (const char* name : {"blosc-zstd:1", "blosc-lz4:5", "blosc-lz4:0"}) {
        for (const char* shuffle : {"none", "byte", "bit"}) {
            for (const int64_t width : {1, 2, 3, 8, 16, 17, 300}) {
                for (const int64_t count : {1, 7, 127, 128, 1001, 1024}) {
                    CAPTURE(fmt::format("{} {} {} x {}", name, shuffle, count, width));
                    check_with_c_blosc(with_shuffle(parse_codec(name), parse_shuffle(shuffle)),
                                       width, textured(random, count, width, false));
                    check_with_c_blosc(with_shuffle(parse_codec(name), parse_shuffle(shuffle)),
                                       width, textured(random, count, width, true));
                }
            }
        }
    }
}

TEST_CASE("a chunk of several Blosc blocks, with a short last one") {
    Random random(2);
    const Data data = textured(random, max_blosc_block / 3 + 1003, 3, false);
    check_with_c_blosc(with_shuffle(parse_codec("blosc-lz4"), parse_shuffle("byte")), 3, data);
    check_with_c_blosc(with_shuffle(parse_codec("blosc-zstd"), parse_shuffle("bit")), 3, data);
}

TEST_CASE("deflate keeps within the bound on noise, and inflates to its input") {
    Random random(4);
    Decoder decoder;
    for (const char* name : {"gzip:1", "gzip:6"}) {
        for (const int64_t count : {1, 33, 65535, 65536, 700001}) {
            for (const bool all_noise : {false, true}) {
                const Data data = textured(random, count, 2, all_noise);
                Data stored =
                    encoded(with_shuffle(parse_codec(name), parse_shuffle("none")), 2, data);
                const std::vector<Filter> filters{Filter::gzip};
                CHECK(std::ranges::equal(decoder.decode_exactly(filters, stored, 2 * count), data));
            }
        }
    }
}

TEST_CASE("the converter's unfilters and those of verify agree") {
    Random random(5);
    Decoder decoder;
    PlainDecoder plain;
    for (int trial = 0; trial < 2000; ++trial) {
        const Filter::Kind kind =
            std::array{Filter::shuffle, Filter::bitshuffle, Filter::delta, Filter::packed_bits}.at(
                trial % 4);
        const int64_t width =
            kind == Filter::delta ? 1 << random.between(0, 3) : random.between(1, 17);
        Filter filter(kind, width, random.between(0, 1) * random.between(1, 300));
        filter.distance = random.between(1, 4);
        filter.big_endian = random.between(0, 1) == 1;
        Data stored = textured(random, random.between(1, 20000), 1, true);
        Data copy = stored;
        const int64_t most = 8 * std::ssize(stored);
        CHECK(std::ranges::equal(decoder.decode({&filter, 1}, stored, most),
                                 plain.decode({&filter, 1}, copy, most)));
    }
}

TEST_CASE("checksums have their published check values") {
    CHECK(crc32c_of(bytes_of("123456789")) == 0xe3069283);
    CHECK(Xxh3().text() == "99aa06d3014798d86001c324468d497f");
}

TEST_CASE("any flipped bit in a checksummed chunk is damage") {
    Random random(3);
    Codec codec = with_shuffle(parse_codec("zstd"), std::nullopt);
    codec.checksum = Checksum::crc32c;
    const Data data = textured(random, 100, 2, false);
    Data stored = encoded(codec, 2, data);
    const std::vector<Filter> filters{Filter::zstd, Filter::crc32c};
    Decoder decoder;
    CHECK(std::ranges::equal(decoder.decode_exactly(filters, stored, 200), data));
    CHECK_THROWS_AS(decoder.decode_exactly(filters, stored, 202), Damage);
    for (std::byte& byte : stored) {
        const std::byte flip = std::byte{1} << random.between(0, 7);
        byte ^= flip;
        CHECK_THROWS_AS(decoder.decode_exactly(filters, stored, 200), Damage);
        byte ^= flip;
    }
}

} // namespace dicer::test
