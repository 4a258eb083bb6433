#include "core/verify/plain_reduce.h"

#include "core/array/layout.h"
#include "core/verify/packed.h"

#include <algorithm>
#include <array>
#include <bit>

namespace dicer {
namespace {

__extension__ using Huge = __int128;

// The rows that make one row of the result, in C order, and how to read along them.
struct Rows {
    std::vector<const std::byte*> starts;
    int64_t length = 0;
    int64_t factor = 1;

    int64_t block_width(int64_t x) const { return std::min(factor, length - x * factor); }
};

template <class T> T divided(double sum, int64_t count) {
    const double mean = sum / static_cast<double>(count);
    if constexpr (is_float<T>) {
        return rounded_float<T>(mean);
    } else {
        return static_cast<T>(static_cast<int64_t>(std::rint(mean)));
    }
}

template <class T> T divided(Huge sum, int64_t count) {
    const Huge rest = (sum % count + count) % count;
    const Huge floor = (sum - rest) / count;
    const bool up = 2 * rest > count || (2 * rest == count && floor % 2 != 0);
    return static_cast<T>(up ? floor + 1 : floor);
}

template <class T> T halved(int32_t sum, int times) {
    const int32_t floor = sum >> times;
    const int32_t twice_rest = 2 * (sum - floor * (1 << times));
    return static_cast<T>(floor + (twice_rest + (floor & 1) > 1 << times ? 1 : 0));
}

// The usual case, in runs of a fixed length, which the compiler turns into vector code. Returns the
// outputs done.
template <class T> int64_t mean_of_runs(const Rows& rows, std::byte* __restrict out) {
    using Sum = std::conditional_t<std::is_integral_v<T>, int32_t, double>;
    constexpr int64_t run = 16;
    constexpr int64_t bytes = sizeof(T);
    const auto times = static_cast<int>(std::bit_width(rows.starts.size()));
    int64_t first = 0;
    for (; rows.factor == 2 && 2 * (first + run) <= rows.length; first += run) {
        std::array<Sum, run> sums{};
        for (const std::byte* start : rows.starts) {
            std::array<T, 2 * run> pairs;
            std::memcpy(pairs.data(), start + 2 * first * bytes, sizeof pairs);
            for (size_t x = 0; x < run; ++x) {
                sums[x] = sums[x] + pairs[2 * x] + pairs[2 * x + 1];
            }
        }
        std::array<T, run> means;
        for (size_t x = 0; x < run; ++x) {
            if constexpr (std::is_integral_v<T>) {
                means[x] = halved<T>(sums[x], times);
            } else {
                means[x] = static_cast<T>(sums[x] / (1 << times));
            }
        }
        std::memcpy(out + first * bytes, means.data(), sizeof means);
    }
    return first;
}

// Elements of T lie `step` bytes apart, in the rows and in `out`, after `skip` bytes.
template <class T>
void mean_row(const Rows& rows, int64_t count, int64_t step, int64_t skip, std::byte* out) {
    using Sum = std::conditional_t<std::is_integral_v<T> && sizeof(T) == 8, Huge, double>;
    constexpr int64_t batch = 32;
    int64_t first = 0;
    if constexpr (std::is_floating_point_v<T> || (std::is_integral_v<T> && sizeof(T) <= 2)) {
        first = step == sizeof(T) ? mean_of_runs<T>(rows, out) : 0;
    }
    for (; first < count; first += batch) {
        const int64_t size = std::min(batch, count - first);
        const int64_t pairs = rows.factor == 2 ? std::min(size, rows.length / 2 - first) : 0;
        std::array<Sum, batch> sums{};
        for (const std::byte* start : rows.starts) {
            const std::byte* row = start + skip + first * rows.factor * step;
            const auto at = [&](int64_t x) {
                return static_cast<Sum>(number(load<T>(row + x * step)));
            };
            for (int64_t x = 0; x < pairs; ++x) {
                sums[x] = sums[x] + at(2 * x) + at(2 * x + 1);
            }
            for (int64_t x = pairs; x < size; ++x) {
                sums[x] += at(x * rows.factor);
            }
        }
        for (int64_t x = 0; x < size; ++x) {
            store(out + skip + (first + x) * step,
                  divided<T>(sums[x], std::ssize(rows.starts) * (x < pairs ? 2 : 1)));
        }
    }
}

template <class T> T ranked(Method method, std::vector<T>& values) {
    const auto size = [](T value) { return number(value); };
    if (const auto nan = std::ranges::find_if(values, [&](T v) { return std::isnan(size(v)); });
        nan != values.end()) {
        return *nan;
    }
    if (std::ranges::count(values, size(values[0]), size) == std::ssize(values)) {
        return values[0];
    }
    std::ranges::sort(values, {}, size);
    const size_t count = values.size();
    switch (method) {
    case Method::min:
        return values.front();
    case Method::max:
        return values.back();
    case Method::median:
        return values[(count - 1) / 2];
    case Method::min_suppressed:
        return values[std::min<size_t>(1, count - 1)];
    case Method::max_suppressed:
        return values[std::max<size_t>(2, count) - 2];
    default:
        return std::ranges::max(values, {},
                                [&](T v) { return std::ranges::count(values, size(v), size); });
    }
}

template <class T> void reduce_row(Method method, const Rows& rows, int64_t count, std::byte* out) {
    constexpr int64_t bytes = sizeof(T);
    if constexpr (is_complex<T>) {
        mean_row<typename T::Part>(rows, count, bytes, 0, out);
        mean_row<typename T::Part>(rows, count, bytes, bytes / 2, out);
    } else if (method == Method::mean) {
        mean_row<T>(rows, count, bytes, 0, out);
    } else {
        std::vector<T> values;
        for (int64_t x = 0; x < count; ++x) {
            values.clear();
            for (const std::byte* row : rows.starts) {
                for (int64_t i = 0; i < rows.block_width(x); ++i) {
                    values.push_back(load<T>(row + (x * rows.factor + i) * bytes));
                }
            }
            store(out + x * bytes, ranked(method, values));
        }
    }
}

} // namespace

void plain_reduce(Method method, const Shape& factors, const ElementType& type,
                  const Shape& in_shape, ConstBytes in, const Shape& out_shape, Bytes out) {
    const Shape strides = packed_strides(in_shape, type.bytes);
    const int64_t width = out_shape.back();
    Rows rows{.length = in_shape.back(), .factor = factors.back()};
    for (int64_t first = 0, total = element_count(out_shape); first < total; first += width) {
        rows.starts.assign(1, in.data());
        int64_t rest = first / width;
        for (size_t d = in_shape.size() - 1; d-- > 0; rest /= out_shape[d]) {
            const int64_t start = rest % out_shape[d] * factors[d];
            const size_t count = rows.starts.size();
            for (size_t n = 0; n < count; ++n) {
                rows.starts[n] += start * strides[d];
                if (factors[d] == 2 && start + 1 < in_shape[d]) {
                    rows.starts.push_back(rows.starts[n] + strides[d]);
                }
            }
        }
        const Bytes row = out.subspan(first * type.bytes, width * type.bytes);
        if (method == Method::nearest) {
            copy_strided(rows.starts[0], {rows.factor * type.bytes}, {width}, row, type.bytes);
        } else {
            visit_numeric(type,
                          [&]<class T>(T) { reduce_row<T>(method, rows, width, row.data()); });
        }
    }
}

} // namespace dicer
