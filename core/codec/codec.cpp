#include "core/codec/codec.h"

#include "core/array/error.h"
#include "core/array/text.h"

#include <array>

namespace dicer {
namespace {

struct Levels {
    int least;
    int usual;
    int most;
};

constexpr std::array<std::string_view, 5> names{"none", "zstd", "gzip", "blosc-zstd", "blosc-lz4"};
constexpr std::array<Levels, 5> levels{
    {{0, 0, 0}, {-131072, 1, 22}, {0, 1, 9}, {0, 1, 9}, {0, 5, 9}}};
constexpr std::array<std::string_view, 3> shuffle_names{"none", "byte", "bit"};

} // namespace

Codec parse_codec(std::string_view text) {
    const size_t colon = text.find(':');
    const size_t kind = parse_choice(text.substr(0, colon), names);
    const Levels range = levels.at(kind);
    const auto level =
        colon == std::string_view::npos ? range.usual : to_number<int>(text.substr(colon + 1));
    if (!level || *level < range.least || *level > range.most) {
        fail("'{}': the level of {} is a whole number from {} to {}", text, names.at(kind),
             range.least, range.most);
    }
    return {static_cast<Compression>(kind), *level};
}

Shuffle parse_shuffle(std::string_view name) {
    return static_cast<Shuffle>(parse_choice(name, shuffle_names));
}

Codec with_shuffle(Codec codec, std::optional<Shuffle> given, bool has_shuffle) {
    const bool can_shuffle = codec.is_blosc() || has_shuffle;
    const bool usually_shuffles = can_shuffle && codec.compression != Compression::none;
    codec.shuffle = given.value_or(usually_shuffles ? Shuffle::byte : Shuffle::none);
    if (codec.shuffle == Shuffle::bit ? !codec.is_blosc()
                                      : codec.shuffle == Shuffle::byte && !can_shuffle) {
        fail("--shuffle {} needs --codec blosc-zstd or blosc-lz4: this format has no such shuffle "
             "for {}",
             shuffle_names.at(static_cast<size_t>(codec.shuffle)), codec_name(codec));
    }
    return codec;
}

std::string codec_name(const Codec& codec) {
    const std::string_view name = codec.compression == Compression::zlib
                                      ? "gzip"
                                      : names.at(static_cast<size_t>(codec.compression));
    return codec.compression == Compression::none ? std::string(name)
                                                  : fmt::format("{}:{}", name, codec.level);
}

} // namespace dicer
