#include "core/array/layout.h"
#include "core/verify/strided_copy.h"
#include "support.h"

#include <algorithm>

namespace dicer::test {

TEST_CASE("verify moves part of a box between any two orders of its axes") {
    Random random(3);
    for (int round = 0; round < 150; ++round) {
        const auto rank = static_cast<size_t>(random.between(1, 10));
        const Shape outer = random.shape(rank, 20000);
        const Shape shape = round % 2 == 0 ? outer : random.within(outer);
        const auto bytes = random.pick<int64_t>({1, 2, 3, 4, 8, 12, 16, 50});
        const AxisOrder from_order = random.order(rank);
        const AxisOrder to_order = round % 3 == 0 ? from_order : random.order(rank);
        INFO(to_text(shape), " of ", to_text(outer), ", ", bytes, " bytes");

        const Data from = random.bytes(element_count(shape) * bytes);
        Data expected(element_count(outer) * bytes);
        Data found = expected;
        for_each_point(shape, [&](const Shape& point) {
            std::copy_n(&from[position(point, shape, from_order) * bytes], bytes,
                        &expected[position(point, outer, to_order) * bytes]);
        });
        copy_elements(from.data(), packed_strides(shape, bytes, from_order), found.data(),
                      packed_strides(outer, bytes, to_order), shape, bytes);
        CHECK(found == expected);
    }
}

} // namespace dicer::test
