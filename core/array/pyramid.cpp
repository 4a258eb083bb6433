#include "core/array/pyramid.h"

#include "core/array/text.h"

#include <algorithm>
#include <array>

namespace dicer {
namespace {

constexpr std::array<std::string_view, 8> method_names{
    "mean", "mode", "nearest", "min", "max", "median", "min-suppressed", "max-suppressed"};

} // namespace

std::string_view method_name(Method method) { return method_names.at(static_cast<size_t>(method)); }

Method parse_method(std::string_view name) {
    return static_cast<Method>(parse_choice(name, method_names));
}

void check_method(Method method, const ElementType& type) {
    if (method == Method::nearest) {
        return;
    }
    if (!is_numeric(type)) {
        fail("{} elements take only nearest, not {}", type_name(type), method_name(method));
    }
    if (type.kind == Kind::complex && method != Method::mean) {
        fail("complex numbers take only mean or nearest, not {}", method_name(method));
    }
}

Shape reduced_shape(Shape shape, const Shape& factors, bool round_down) {
    for (size_t d = 0; d < shape.size(); ++d) {
        shape[d] =
            round_down && shape[d] > 1 ? shape[d] / factors[d] : ceil_div(shape[d], factors[d]);
    }
    return shape;
}

Shape level_shape(const Pyramid& pyramid, Shape full, size_t level) {
    if (level > 0 && !pyramid.copied.empty()) {
        return pyramid.copied[level - 1].shape;
    }
    for (size_t step = 0; step < level; ++step) {
        full = reduced_shape(std::move(full), pyramid.factors[step], pyramid.round_down);
    }
    return full;
}

std::vector<double> level_factors(const Pyramid& pyramid, size_t rank, size_t level) {
    if (level > 0 && !pyramid.copied.empty()) {
        return pyramid.copied[level - 1].factors;
    }
    std::vector<double> product(rank, 1.0);
    for (size_t step = 0; step < level; ++step) {
        for (size_t d = 0; d < rank; ++d) {
            product[d] *= static_cast<double>(pyramid.factors[step][d]);
        }
    }
    return product;
}

std::vector<double> level_offsets(const Pyramid& pyramid, size_t rank, size_t level) {
    if (level > 0 && !pyramid.copied.empty()) {
        return pyramid.copied[level - 1].offsets;
    }
    // A block's centre lies between its elements, unless the first one stands for it.
    std::vector<double> offsets = level_factors(pyramid, rank, level);
    for (double& offset : offsets) {
        offset = pyramid.method == Method::nearest ? 0 : (offset - 1) / 2;
    }
    return offsets;
}

ArrayInfo level_info(const Pyramid& pyramid, ArrayInfo full, size_t level) {
    const std::vector<double> factors = level_factors(pyramid, full.rank(), level);
    const std::vector<double> offsets = level_offsets(pyramid, full.rank(), level);
    full.shape = level_shape(pyramid, full.shape, level);
    for (size_t d = 0; d < full.rank(); ++d) {
        if (Axis& axis = full.axes[d]; axis.scale) {
            axis.translation += *axis.scale * offsets[d];
            *axis.scale *= factors[d];
        }
    }
    return full;
}

} // namespace dicer
