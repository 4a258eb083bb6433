// Made-up elements that between them take every path through the zstd encoder.
#pragma once

#include "core/array/value.h"

#include <array>
#include <string_view>
#include <utility>

namespace dicer::gpu {

enum class Texture { noisy, sparse, constant, random, patterned, stepped };

inline constexpr std::array<std::pair<Texture, std::string_view>, 6> textures{
    {{Texture::noisy, "noisy"},
     {Texture::sparse, "sparse"},
     {Texture::constant, "constant"},
     {Texture::random, "random"},
     {Texture::patterned, "patterned"},
     {Texture::stepped, "stepped"}}};

Value textured(Texture texture, int64_t count, int64_t element_bytes, unsigned seed);

} // namespace dicer::gpu
