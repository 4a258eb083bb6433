#include "core/kernels/cast.h"

#include <limits>
#include <utility>

namespace dicer {
namespace {

// One past the largest value of an integer type: a power of two, so exact in any float.
template <class Integer>
constexpr double past_end = 2 * static_cast<double>(std::numeric_limits<Integer>::max() / 2 + 1);

template <class To, class From> To nearest_integer(From value) {
    constexpr To lowest = std::numeric_limits<To>::min();
    constexpr To highest = std::numeric_limits<To>::max();
    if constexpr (std::is_integral_v<From>) {
        return std::cmp_less(value, lowest)       ? lowest
               : std::cmp_greater(value, highest) ? highest
                                                  : static_cast<To>(value);
    } else {
        const double whole = std::rint(static_cast<double>(value));
        return std::isnan(whole)                     ? To{0}
               : whole < static_cast<double>(lowest) ? lowest
               : whole >= past_end<To>               ? highest
                                                     : static_cast<To>(whole);
    }
}

template <class A, class B> bool same_number(A a, B b) {
    if constexpr (std::is_integral_v<A> && std::is_integral_v<B>) {
        return std::cmp_equal(a, b);
    } else if constexpr (std::is_integral_v<A>) {
        const auto wide = static_cast<double>(b);
        // A 64-bit integer may round on its way to double, so it must also come back.
        return static_cast<double>(a) == wide &&
               (sizeof(A) < 8 || (wide < past_end<A> && static_cast<A>(wide) == a));
    } else if constexpr (std::is_integral_v<B>) {
        return same_number(b, a);
    } else {
        return static_cast<double>(a) == static_cast<double>(b) || (std::isnan(a) && std::isnan(b));
    }
}

// Returns whether the value stayed the same.
template <class From, class To> bool cast(From from, To& to) {
    if constexpr (is_complex<From> && is_complex<To>) {
        const bool real_kept = cast(from.real, to.real);
        return cast(from.imag, to.imag) && real_kept;
    } else if constexpr (is_complex<From>) {
        return cast(from.real, to) && from.imag == 0;
    } else if constexpr (is_complex<To>) {
        to.imag = 0;
        return cast(from, to.real);
    } else {
        const auto value = number(from);
        if constexpr (is_float<To>) {
            to = rounded_float<To>(value);
        } else if constexpr (std::is_same_v<To, Bool>) {
            to = static_cast<Bool>(value != 0);
        } else {
            to = nearest_integer<To>(value);
        }
        return same_number(value, number(to));
    }
}

template <class From, class To> std::optional<int64_t> cast_all(ConstBytes source, Bytes target) {
    const size_t count = source.size() / sizeof(From);
    size_t first_changed = count;
    for (size_t i = count; i-- > 0;) {
        To result{};
        first_changed = cast(load<From>(&source[i * sizeof(From)]), result) ? first_changed : i;
        store(&target[i * sizeof(To)], result);
    }
    return first_changed == count ? std::nullopt : std::optional<int64_t>(first_changed);
}

} // namespace

std::optional<int64_t> cast_elements(const ElementType& from, ConstBytes source,
                                     const ElementType& to, Bytes target) {
    return visit_numeric(from, [&]<class From>(From) {
        return visit_numeric(to, [&]<class To>(To) { return cast_all<From, To>(source, target); });
    });
}

} // namespace dicer
