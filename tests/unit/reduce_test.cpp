#include "core/array/pyramid.h"
#include "core/kernels/reduce.h"
#include "core/verify/plain_cast.h"
#include "core/verify/plain_reduce.h"
#include "tests/unit/support.h"

#include <limits>

namespace dicer::test {
namespace {

// Reduces one block with both the kernel and `verify`'s reducer, which must agree.
template <class T>
T reduced(Method method, std::string_view type_text, const std::vector<T>& block) {
    const ElementType type = parse_type(type_text).type;
    Shape shape;
    for (size_t count = block.size(); count > 1 || shape.empty(); count /= 2) {
        shape.push_back(count > 1 ? 2 : 1);
    }
    const Shape two(shape.size(), 2);
    const Shape one(shape.size(), 1);
    const ConstBytes in = std::as_bytes(std::span(block));
    Data fast(sizeof(T));
    Data plain(sizeof(T));
    reduce_box(method, two, type, shape, {in.data(), packed_strides(shape, type.bytes)}, one,
               {fast.data(), packed_strides(one, type.bytes)});
    plain_reduce(method, two, type, shape, in, one, plain);
    CHECK(same_value(type, fast.data(), plain.data()));
    return load<T>(fast.data());
}

} // namespace

TEST_CASE("the integer mean is exact and rounds half to even") {
    CHECK(reduced<uint8_t>(Method::mean, "uint8", {0, 1}) == 0);
    CHECK(reduced<uint8_t>(Method::mean, "uint8", {1, 2}) == 2);
    CHECK(reduced<int16_t>(Method::mean, "int16", {-1, -2}) == -2);
    CHECK(reduced<int16_t>(Method::mean, "int16", {-3, -2, -3, -2}) == -2);
    constexpr uint64_t top = std::numeric_limits<uint64_t>::max();
    CHECK(reduced<uint64_t>(Method::mean, "uint64", {top, top, top, top - 1}) == top);
    CHECK(reduced<uint64_t>(Method::mean, "uint64", {top, top - 1}) == top - 1);
    constexpr int64_t bottom = std::numeric_limits<int64_t>::min();
    CHECK(reduced<int64_t>(Method::mean, "int64", {bottom, bottom + 1}) == bottom);
}

TEST_CASE("the methods that pick by rank") {
    const std::vector<int32_t> block{7, -2, 9, 7, 30, -2, -5, 4};
    CHECK(reduced(Method::nearest, "int32", block) == 7);
    CHECK(reduced(Method::min, "int32", block) == -5);
    CHECK(reduced(Method::max, "int32", block) == 30);
    CHECK(reduced(Method::median, "int32", block) == 4);
    CHECK(reduced(Method::mode, "int32", block) == -2);
    CHECK(reduced(Method::min_suppressed, "int32", block) == -2);
    CHECK(reduced(Method::max_suppressed, "int32", block) == 9);
    CHECK(reduced<int32_t>(Method::max_suppressed, "int32", {3}) == 3);
}

TEST_CASE("NaN in a block gives NaN, except for nearest") {
    for (int method = 0; method < 8; ++method) {
        const auto result = reduced<float>(static_cast<Method>(method), "float32", {1, 2, NAN, 4});
        CHECK(std::isnan(result) == (static_cast<Method>(method) != Method::nearest));
    }
}

TEST_CASE("the kernels equal verify's reducers on random boxes, in any storage order") {
    const std::vector<std::string_view> types{"uint8", "int8",   "uint16",  "int16",   "uint32",
                                              "int64", "uint64", "float16", "float32", "float64"};
    on_each_vector_target([&] {
        Random random(1);
        for (int round = 0; round < 200; ++round) {
            const ElementType type = parse_type(random.pick(types)).type;
            const auto method =
                round % 2 == 0 ? Method::mean : static_cast<Method>(random.between(0, 7));
            const auto rank = static_cast<size_t>(random.between(1, 4));
            Shape shape = random.shape(rank, 60);
            shape.back() += random.between(0, 80);
            const Shape factors = round % 3 == 0 ? random.within(Shape(rank, 2)) : Shape(rank, 2);
            const Shape result = reduced_shape(shape, factors, round % 5 == 0);
            const AxisOrder order = round % 4 == 0 ? random.order(rank) : c_order(rank);

            const Data packed = random.bytes(element_count(shape) * type.bytes);
            Data stored(packed.size());
            for_each_point(shape, [&](const Shape& point) {
                std::copy_n(&packed[position(point, shape) * type.bytes], type.bytes,
                            &stored[position(point, shape, order) * type.bytes]);
            });
            Data fast(element_count(result) * type.bytes);
            Data plain(fast.size());
            reduce_box(method, factors, type, shape,
                       {stored.data(), packed_strides(shape, type.bytes, order)}, result,
                       {fast.data(), packed_strides(result, type.bytes, order)});
            plain_reduce(method, factors, type, shape, packed, result, plain);
            bool same = true;
            for_each_point(result, [&](const Shape& point) {
                same = same && same_value(type, &fast[position(point, result, order) * type.bytes],
                                          &plain[position(point, result) * type.bytes]);
            });
            CAPTURE(round);
            CHECK(same);
        }
    });
}

} // namespace dicer::test
