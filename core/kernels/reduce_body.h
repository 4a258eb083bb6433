// One block of a pyramid level to one element of the next. Portable to CUDA.
#pragma once

#include "core/array/method.h"
#include "core/array/scalars.h"

#include <cstddef>

namespace dicer {

// Where a block's elements lie, in bytes from its first and in the output's C order. The count is
// a power of two, also at an edge.
struct Taps {
    int count = 0;
    int log2_count = 0;
    std::int64_t offsets[max_block_elements] = {}; // NOLINT(modernize-avoid-c-arrays): device code
};

// One NaN for all, so that the result does not depend on which machine made it.
// A GPU does not promise which NaN a conversion gives, so this one is a constant of the type.
template <class T> DICER_HOST_DEVICE inline T float_or_nan(double value) {
    const T nan = rounded_float<T>(NAN);
    return value == value ? rounded_float<T>(value) : nan; // NOLINT(misc-redundant-expression)
}

template <class T> DICER_HOST_DEVICE inline T float_mean(const std::byte* block, const Taps& taps) {
    double sum = number(load_aligned<T>(block));
    for (int i = 1; i < taps.count; ++i) {
        sum += number(load_aligned<T>(block + taps.offsets[i]));
    }
    return float_or_nan<T>(sum / taps.count);
}

// Sums quotients and remainders apart, which cannot overflow.
template <class T>
DICER_HOST_DEVICE inline T integer_mean(const std::byte* block, const Taps& taps) {
    using Wide = std::conditional_t<std::is_signed_v<T>, std::int64_t, std::uint64_t>;
    const auto mask = static_cast<Wide>(taps.count - 1);
    Wide quotient = 0;
    Wide remainder = 0;
    for (int i = 0; i < taps.count; ++i) {
        const Wide value = +number(load_aligned<T>(block + taps.offsets[i]));
        quotient += value >> taps.log2_count;
        remainder += value & mask;
    }
    quotient += remainder >> taps.log2_count;
    const Wide twice_rest = 2 * (remainder & mask);
    const bool up = twice_rest + (quotient & 1) > static_cast<Wide>(taps.count);
    return static_cast<T>(quotient + (up ? 1 : 0));
}

template <class T> DICER_HOST_DEVICE inline T block_mean(const std::byte* block, const Taps& taps) {
    if constexpr (is_complex<T>) {
        using Part = typename T::Part;
        return {float_mean<Part>(block, taps), float_mean<Part>(block + sizeof(Part), taps)};
    } else if constexpr (is_float<T>) {
        return float_mean<T>(block, taps);
    } else {
        return integer_mean<T>(block, taps);
    }
}

// The start of the first longest run of equal values.
template <class T> DICER_HOST_DEVICE inline int most_frequent(const T* sorted, int count) {
    int best = 0;
    int best_length = 0;
    for (int start = 0, end = 1; end <= count; ++end) {
        if (end == count || number(sorted[end]) != number(sorted[start])) {
            if (end - start > best_length) {
                best = start;
                best_length = end - start;
            }
            start = end;
        }
    }
    return best;
}

// Every method but `mean` and `nearest` picks one of the block's values by rank.
template <class T>
DICER_HOST_DEVICE inline T block_rank(Method method, const std::byte* block, const Taps& taps) {
    T sorted[max_block_elements]; // NOLINT(modernize-avoid-c-arrays): device code
    sorted[0] = load_aligned<T>(block);
    for (int i = 0; i < taps.count; ++i) {
        const T value = load_aligned<T>(block + taps.offsets[i]);
        if constexpr (is_float<T>) {
            if (number(value) != number(value)) {
                return rounded_float<T>(NAN);
            }
        }
        int at = i;
        for (; at > 0 && number(value) < number(sorted[at - 1]); --at) {
            sorted[at] = sorted[at - 1];
        }
        sorted[at] = value;
    }
    const int last = taps.count - 1;
    switch (method) {
    case Method::min:
        return sorted[0];
    case Method::max:
        return sorted[last];
    case Method::median:
        return sorted[last / 2];
    case Method::min_suppressed:
        return sorted[last > 0 ? 1 : 0];
    case Method::max_suppressed:
        return sorted[last > 0 ? last - 1 : 0];
    default:
        return sorted[most_frequent(sorted, taps.count)];
    }
}

} // namespace dicer
