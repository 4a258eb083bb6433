#include "core/kernels/cast.h"

#include "core/kernels/cast_block.h"

#include <algorithm>
#include <array>

namespace dicer {
namespace {

using CastScratch = std::array<std::byte, cast_block_elements * sizeof(double)>;

ElementType real_type(const ElementType& type) {
    if (!is_numeric(type)) {
        fail("{} elements are not numbers", type_name(type));
    }
    return type.kind == Kind::complex ? ElementType{Kind::real, type.bytes / 2} : type;
}

// Returns the position of the first number that has an imaginary part, or else `count`.
template <class Part> size_t take_real_parts(const std::byte* from, size_t count, std::byte* to) {
    size_t first = count;
    for (size_t i = count; i-- > 0;) {
        const auto value = load<Complex<Part>>(from + i * sizeof(Complex<Part>));
        store(to + i * sizeof(Part), value.real);
        first = value.imag == 0 ? first : i;
    }
    return first;
}

template <class Part> void make_complex(const std::byte* from, size_t count, std::byte* to) {
    for (size_t i = 0; i < count; ++i) {
        store(to + i * sizeof(Complex<Part>),
              Complex<Part>{load<Part>(from + i * sizeof(Part)), 0});
    }
}

} // namespace

std::optional<int64_t> cast_elements(const ElementType& from, ConstBytes source,
                                     const ElementType& to, Bytes target) {
    const ElementType from_part = real_type(from);
    const ElementType to_part = real_type(to);
    const bool from_complex = from.kind == Kind::complex;
    const bool to_complex = to.kind == Kind::complex;
    const int64_t parts = from_complex && to_complex ? 2 : 1; // each is then cast by itself
    const auto from_step = static_cast<size_t>(from.bytes / parts);
    const auto to_step = static_cast<size_t>(to.bytes / parts);
    const auto take_real = from_part.bytes == 4 ? take_real_parts<float> : take_real_parts<double>;
    const auto add_zeros = to_part.bytes == 4 ? make_complex<float> : make_complex<double>;

    alignas(64) CastScratch before{};
    alignas(64) CastScratch after{};
    std::optional<int64_t> changed;
    const size_t total = source.size() / from_step;
    for (size_t first = 0; first < total; first += cast_block_elements) {
        const size_t count = std::min(cast_block_elements, total - first);
        const bool is_short = count < cast_block_elements;
        const std::byte* in = &source[first * from_step];
        std::byte* out = &target[first * to_step];
        size_t kept = count;
        if (from_complex && !to_complex) {
            kept = take_real(in, count, before.data());
            in = before.data();
        } else if (is_short) {
            std::copy_n(in, count * from_step, before.data());
            in = before.data();
        }
        const bool adds_zeros = to_complex && !from_complex;
        kept = std::min(kept, cast_block(from_part, in, to_part,
                                         adds_zeros || is_short ? after.data() : out, !changed));
        if (adds_zeros) {
            add_zeros(after.data(), count, out);
        } else if (is_short) {
            std::copy_n(after.data(), count * to_step, out);
        }
        if (!changed && kept < count) {
            changed = static_cast<int64_t>(first + kept) / parts;
        }
    }
    return changed;
}

} // namespace dicer
