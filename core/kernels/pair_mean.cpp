#include "core/kernels/pair_mean.h"

#include <algorithm>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "core/kernels/pair_mean.cpp"
#include <hwy/foreach_target.h> // must come before highway.h

#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace dicer::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

// A lane of twice the width holds one pair, and has room for the sum of a whole block. Flipping
// the sign bit makes signed values unsigned by an even bias, which keeps ties rounding to even.
template <class T>
size_t mean_rows(const std::byte* source, std::span<const int64_t> rows, int shift, bool is_signed,
                 size_t count, std::byte* target) {
    using Wide = hwy::MakeWide<T>;
    constexpr int bits = 8 * sizeof(T);
    const hn::ScalableTag<Wide> wide;
    const hn::Repartition<uint8_t, decltype(wide)> bytes;
    const hn::Rebind<T, decltype(wide)> narrow;
    const hn::RebindToSigned<decltype(wide)> signed_wide;
    const size_t lanes = hn::Lanes(wide);
    const Wide sign = is_signed ? Wide{1} << (bits - 1) : 0;
    const auto signs = hn::Set(wide, static_cast<Wide>(sign | sign << bits));
    const auto low = hn::Set(wide, static_cast<Wide>((1U << bits) - 1));
    const auto below_half = hn::Set(wide, static_cast<Wide>((1U << (shift - 1)) - 1));
    if (count < lanes) {
        return 0;
    }
    for (size_t next = 0; next < count; next += lanes) {
        const size_t i = std::min(next, count - lanes);
        auto sum = hn::Zero(wide);
        for (const int64_t row : rows) {
            const auto* from = reinterpret_cast<const uint8_t*>(source + row) + i * sizeof(Wide);
            const auto pairs = hn::Xor(hn::BitCast(wide, hn::LoadU(bytes, from)), signs);
            sum = hn::Add(sum, hn::Add(hn::And(pairs, low), hn::ShiftRight<bits>(pairs)));
        }
        const auto odd = hn::And(hn::ShiftRightSame(sum, shift), hn::Set(wide, Wide{1}));
        const auto mean = hn::ShiftRightSame(hn::Add(sum, hn::Add(below_half, odd)), shift);
        const auto result = hn::BitCast(signed_wide, hn::Xor(mean, hn::Set(wide, sign)));
        hn::StoreU(hn::DemoteTo(narrow, result), narrow, reinterpret_cast<T*>(target) + i);
    }
    return count;
}

// Sums in the taps' order, as `float_mean` does. A load takes the element after a tap's too, so the
// last output is left; so is all from a sum that is not finite, for its one NaN.
size_t mean_floats(const std::byte* source, const Taps& taps, size_t count, std::byte* target) {
    const hn::ScalableTag<double> wide;
    const hn::Repartition<uint8_t, decltype(wide)> bytes;
    const hn::RebindToUnsigned<decltype(wide)> pairs;
    const hn::Rebind<uint32_t, decltype(wide)> firsts;
    const hn::Rebind<float, decltype(wide)> floats;
    const size_t lanes = hn::Lanes(wide);
    size_t i = 0;
    for (; i + lanes < count; i += lanes) {
        const auto* block = reinterpret_cast<const uint8_t*>(source) + i * sizeof(double);
        auto sum = hn::Set(wide, -0.0);
        for (int tap = 0; tap < taps.count; ++tap) {
            const auto both = hn::BitCast(pairs, hn::LoadU(bytes, block + taps.offsets[tap]));
            sum = hn::Add(sum,
                          hn::PromoteTo(wide, hn::BitCast(floats, hn::TruncateTo(firsts, both))));
        }
        if (!hn::AllTrue(wide, hn::IsFinite(sum))) {
            break;
        }
        const auto mean = hn::Mul(sum, hn::Set(wide, 1.0 / taps.count));
        hn::StoreU(hn::DemoteTo(floats, mean), floats, reinterpret_cast<float*>(target) + i);
    }
    return i;
}

size_t mean_any(const ElementType& type, const std::byte* source, std::span<const int64_t> rows,
                int shift, size_t count, std::byte* target) {
    const bool is_signed = type.kind == Kind::signed_integer;
    return type.bytes == 1 ? mean_rows<uint8_t>(source, rows, shift, is_signed, count, target)
                           : mean_rows<uint16_t>(source, rows, shift, is_signed, count, target);
}

} // namespace dicer::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace dicer {

HWY_EXPORT(mean_any);
HWY_EXPORT(mean_floats);

int64_t mean_of_pairs(const ElementType& type, const std::byte* source, const Taps& taps,
                      int64_t count, std::byte* target) {
    if (type.kind == Kind::real && type.bytes == 4) {
        return static_cast<int64_t>(
            HWY_DYNAMIC_DISPATCH(mean_floats)(source, taps, static_cast<size_t>(count), target));
    }
    if (!is_integer(type) || type.bytes > 2 || taps.count < 2) {
        return 0;
    }
    std::array<int64_t, max_block_elements> offsets{};
    const auto rows = static_cast<size_t>(taps.count / 2);
    std::partial_sort_copy(taps.offsets, taps.offsets + taps.count, offsets.begin(), offsets.end());
    for (size_t row = 0; row < rows; ++row) {
        if (offsets[2 * row + 1] != offsets[2 * row] + type.bytes) {
            return 0;
        }
        offsets[row] = offsets[2 * row];
    }
    return static_cast<int64_t>(
        HWY_DYNAMIC_DISPATCH(mean_any)(type, source, std::span(offsets).first(rows),
                                       taps.log2_count, static_cast<size_t>(count), target));
}

} // namespace dicer
#endif
