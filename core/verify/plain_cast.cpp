#include "core/verify/plain_cast.h"

#include "core/array/value.h"

#include <algorithm>
#include <limits>

namespace dicer {
namespace {

static_assert(std::numeric_limits<long double>::digits >= 64, "it must hold every 64-bit integer");
using Exact = Complex<long double>;

template <class T> Exact widen(const std::byte* from) {
    const T value = load<T>(from);
    if constexpr (is_complex<T>) {
        return {value.real, value.imag};
    } else {
        return {static_cast<long double>(number(value)), 0};
    }
}

template <class T> void narrow(const Exact& value, std::byte* to) {
    if constexpr (is_complex<T>) {
        using Part = typename T::Part;
        store(to, T{static_cast<Part>(value.real), static_cast<Part>(value.imag)});
    } else if constexpr (is_float<T>) {
        store(to, rounded_float<T>(value.real));
    } else if constexpr (std::is_same_v<T, Bool>) {
        store(to, static_cast<Bool>(value.real != 0));
    } else {
        const long double whole = std::isnan(value.real) ? 0 : std::rint(value.real);
        store(to, static_cast<T>(std::clamp<long double>(whole, std::numeric_limits<T>::min(),
                                                         std::numeric_limits<T>::max())));
    }
}

auto widener(const ElementType& type) {
    return visit_numeric(type, []<class T>(T) { return &widen<T>; });
}

bool same(const Exact& a, const Exact& b) {
    const auto alike = [](long double x, long double y) {
        return x == y || (std::isnan(x) && std::isnan(y));
    };
    return alike(a.real, b.real) && alike(a.imag, b.imag);
}

} // namespace

void plain_cast(const ElementType& from, ConstBytes in, const ElementType& to, Bytes out,
                bool force) {
    const auto read = widener(from);
    const auto write = visit_numeric(to, []<class T>(T) { return &narrow<T>; });
    const auto read_back = widener(to);
    // Between a float and a complex number of two such, a signalling NaN keeps its bits.
    const auto has_floats = [](const ElementType& type) {
        return type.kind == Kind::real || type.kind == Kind::complex;
    };
    const bool keeps_real_part =
        has_floats(from) && has_floats(to) && word_bytes(from) == word_bytes(to);
    for (int64_t i = 0; i < std::ssize(in) / from.bytes; ++i) {
        const Exact value = read(&in[i * from.bytes]);
        write(value, &out[i * to.bytes]);
        if (keeps_real_part) {
            memcpy(&out[i * to.bytes], &in[i * from.bytes], static_cast<size_t>(word_bytes(to)));
        }
        if (!force && !same(value, read_back(&out[i * to.bytes]))) {
            fail("--astype {} would change the value {}; add --force if `convert` was given it",
                 type_name(to), value_text(in.subspan(i * from.bytes), from));
        }
    }
}

bool same_value(const ElementType& type, const std::byte* a, const std::byte* b) {
    return memcmp(a, b, static_cast<size_t>(type.bytes)) == 0 ||
           (is_numeric(type) && same(widener(type)(a), widener(type)(b)));
}

} // namespace dicer
