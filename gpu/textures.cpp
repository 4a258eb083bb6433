#include "gpu/textures.h"

#include <algorithm>
#include <bit>
#include <cstring>
#include <random>

namespace dicer::gpu {
namespace {

uint64_t next_number(Texture texture, uint64_t previous, std::mt19937_64& random) {
    const uint64_t bits = random();
    switch (texture) {
    case Texture::noisy: // as a camera's: the second byte flickers, and a few pixels are hot
        return 200 + 2 * std::popcount(bits >> 20U) + bits % 8 + (bits % 9001 == 0 ? 90 : 0);
    case Texture::sparse:
        return bits % 61 == 0 ? random() : 0;
    case Texture::constant:
        return 7;
    case Texture::stepped:
        return bits % 300 == 0 ? random() : previous;
    default:
        return bits;
    }
}

} // namespace

Value textured(Texture texture, int64_t count, int64_t element_bytes, unsigned seed) {
    constexpr int64_t period = 1013; // of a pattern: no row's length, so only libzstd finds it
    std::mt19937_64 random(seed);
    Value elements(static_cast<size_t>(count * element_bytes));
    uint64_t number = 0;
    for (int64_t n = 0; n < count; ++n) {
        if (texture == Texture::patterned && n % period == 0) {
            random.seed(seed);
        }
        number = next_number(texture, number, random);
        std::memcpy(&elements[n * element_bytes], &number,
                    std::min(sizeof(number), static_cast<size_t>(element_bytes)));
    }
    return elements;
}

} // namespace dicer::gpu
