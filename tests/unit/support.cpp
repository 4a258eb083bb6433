#include "tests/unit/support.h"

#include "core/kernels/shuffle.h"

#include <hwy/targets.h>

#include <algorithm>

namespace dicer::test {

int64_t Random::between(int64_t least, int64_t most) {
    return least + static_cast<int64_t>(engine_() % static_cast<uint64_t>(most - least + 1));
}

Data Random::bytes(int64_t count) {
    Data data(static_cast<size_t>(count));
    std::ranges::generate(data, [&] { return static_cast<std::byte>(engine_()); });
    return data;
}

AxisOrder Random::order(size_t rank) {
    AxisOrder axes = c_order(rank);
    std::ranges::shuffle(axes, engine_);
    return axes;
}

Shape Random::shape(size_t rank, int64_t elements) {
    Shape extents(rank);
    auto left = static_cast<double>(rank);
    for (const size_t d : order(rank)) {
        const auto even_share =
            static_cast<int64_t>(std::pow(static_cast<double>(elements), 1 / left--));
        extents[d] = between(1, std::min(elements, 2 * even_share));
        elements /= extents[d];
    }
    return extents;
}

Shape Random::within(const Shape& shape) {
    Shape extents;
    for (const int64_t extent : shape) {
        extents.push_back(between(1, extent));
    }
    return extents;
}

void for_each_point(const Shape& shape, const std::function<void(const Shape&)>& visit) {
    Shape point(shape.size());
    for (int64_t n = 0, count = element_count(shape); n < count; ++n) {
        int64_t rest = n;
        for (size_t d = shape.size(); d-- > 0; rest /= shape[d]) {
            point[d] = rest % shape[d];
        }
        visit(point);
    }
}

int64_t position(const Shape& point, const Shape& shape, const AxisOrder& order) {
    int64_t at = 0;
    for (const size_t d : order) {
        at = at * shape[d] + point[d];
    }
    return at;
}

int64_t position(const Shape& point, const Shape& shape) {
    return position(point, shape, c_order(shape.size()));
}

void on_each_vector_target(const std::function<void()>& check) {
    for (const int64_t target : hwy::SupportedAndGeneratedTargets()) {
        hwy::SetSupportedTargetsForTest(target);
        const std::string name = hwy::TargetName(target);
        CAPTURE(name);
        CHECK(vector_target() == name);
        check();
    }
    hwy::SetSupportedTargetsForTest(0);
}

} // namespace dicer::test
