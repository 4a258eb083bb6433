#include "core/kernels/record_split.h"

#include <array>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "core/kernels/record_split.cpp"
#include <hwy/foreach_target.h> // must come before highway.h

#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace dicer::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

// Picks the field from as many records as two vectors hold. Each store is a whole vector, and the
// next one overwrites its excess.
int64_t pick_fields(const Field& field, ConstBytes records, int64_t record_bytes, Bytes out) {
    constexpr int64_t width = 16;
    const int64_t step = std::min(2 * width / record_bytes, width / field.bytes);
    std::array<uint8_t, 2 * width> sources{};
    sources.fill(0x80); // selects zero
    for (int64_t i = 0; i < step * field.bytes; ++i) {
        const int64_t at = i / field.bytes * record_bytes + field.offset + i % field.bytes;
        sources[at / width * width + i] = static_cast<uint8_t>(at % width);
    }
    const hn::Full128<uint8_t> tag;
    const auto from_low = hn::LoadU(tag, sources.data());
    const auto from_high = hn::LoadU(tag, &sources[width]);
    const auto* in = reinterpret_cast<const uint8_t*>(records.data());
    auto* to = reinterpret_cast<uint8_t*>(out.data());
    const int64_t field_bytes = field.bytes;
    const int64_t last = std::ssize(records) / record_bytes - 2 * width;
    int64_t i = 0;
    for (; i <= last; i += step) {
        const auto low = hn::TableLookupBytesOr0(hn::LoadU(tag, in + i * record_bytes), from_low);
        const auto high =
            hn::TableLookupBytesOr0(hn::LoadU(tag, in + i * record_bytes + width), from_high);
        hn::StoreU(hn::Or(low, high), tag, to + i * field_bytes);
    }
    return i;
}

} // namespace dicer::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace dicer {

HWY_EXPORT(pick_fields);

int64_t split_records(const Field& field, ConstBytes records, int64_t record_bytes, Bytes out) {
    if (field.only_selector >= 0 || record_bytes > 9) {
        return 0;
    }
    return HWY_DYNAMIC_DISPATCH(pick_fields)(field, records, record_bytes, out);
}

} // namespace dicer
#endif
