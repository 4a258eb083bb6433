#include "core/array/layout.h"
#include "core/kernels/box_copier.h"
#include "core/kernels/scatter_kernel.h"
#include "core/kernels/shuffle.h"
#include "tests/unit/support.h"

#include <algorithm>

namespace dicer::test {
namespace {

struct Side {
    Shape shape; // of the whole buffer
    AxisOrder order;
};

// Copies the corner `box` of one buffer to another, where all else must stay as it was.
void check_copy(Random& random, const Shape& box, const Side& from, const Side& to, int64_t bytes) {
    const Data source = random.bytes(element_count(from.shape) * bytes);
    Data target = random.bytes(element_count(to.shape) * bytes);
    Data expected = target;
    for_each_point(box, [&](const Shape& point) {
        std::copy_n(&source[position(point, from.shape, from.order) * bytes], bytes,
                    &expected[position(point, to.shape, to.order) * bytes]);
    });
    BoxCopier(bytes).copy(box, {source.data(), packed_strides(from.shape, bytes, from.order)},
                          {target.data(), packed_strides(to.shape, bytes, to.order)});
    CAPTURE(to_text(box));
    CAPTURE(bytes);
    CHECK((target == expected));
}

Shape roomier(Random& random, Shape shape) {
    for (int axes = 0; axes < 2; ++axes) {
        shape[random.between(0, std::ssize(shape) - 1)] += random.between(0, 3);
    }
    return shape;
}

} // namespace

TEST_CASE("the scatter equals index arithmetic for random shapes, orders and element sizes") {
    on_each_vector_target([] {
        Random random(1);
        for (int round = 0; round < 150; ++round) {
            const auto rank = static_cast<size_t>(random.between(1, 5));
            const Shape box = random.shape(rank, 5000);
            const AxisOrder order = random.order(rank);
            check_copy(random, box, {roomier(random, box), order},
                       {roomier(random, box), round % 2 == 0 ? order : random.order(rank)},
                       random.pick<int64_t>({1, 2, 3, 4, 8, 12, 16}));
        }
    });
}

TEST_CASE("storage permutations, with ragged vector tiles") {
    on_each_vector_target([] {
        Random random(2);
        const Shape box{17, 9, 35};
        for (const int64_t bytes : {1, 2, 4, 8, 16}) {
            AxisOrder order = c_order(3);
            while (std::ranges::next_permutation(order).found) {
                check_copy(random, box, {box, c_order(3)}, {box, order}, bytes);
            }
        }
    });
}

TEST_CASE("ragged spans in several axes") {
    Random random(3);
    check_copy(random, {3, 5, 7, 33}, {{4, 6, 9, 40}, c_order(4)}, {{3, 8, 7, 33}, c_order(4)}, 2);
}

TEST_CASE("padded source rows") {
    Random random(4);
    check_copy(random, {9, 13}, {{9, 16}, c_order(2)}, {{9, 13}, c_order(2)}, 2);
}

TEST_CASE("rank 10 and rank 32") {
    Random random(5);
    const Shape ten{2, 3, 1, 2, 3, 2, 2, 3, 2, 5};
    check_copy(random, ten, {roomier(random, ten), c_order(10)}, {ten, random.order(10)}, 4);
    Shape most(32, 1);
    std::fill_n(most.begin() + 10, 12, 2);
    check_copy(random, most, {most, random.order(32)}, {most, random.order(32)}, 1);
}

TEST_CASE("an axis longer than one table") {
    Random random(6);
    check_copy(random, {3, 9001}, {{3, 9002}, c_order(2)}, {{3, 9001}, fortran_order(2)}, 2);
    check_copy(random, {3, 9001}, {{3, 9002}, c_order(2)}, {{3, 9001}, c_order(2)}, 2);
}

TEST_CASE("rows that join become one span") {
    const Scatter scatter =
        compile_scatter({strided_table(7, 128, 128), strided_table(64, 2, 2)}, 2);
    REQUIRE(scatter.spans.size() == 1);
    CHECK(scatter.spans[0].bytes == 7 * 128);
}

TEST_CASE("tables need not be strided") {
    Random random(7);
    const Data source = random.bytes(400);
    Data target(24);
    run_scatter(compile_scatter({{{200, 0}, {0, 12}}, {{36, 8, 36}, {0, 4, 8}}}, 4), source.data(),
                target.data());
    Data expected;
    for (const int at : {236, 208, 236, 36, 8, 36}) {
        expected.insert(expected.end(), &source[at], &source[at + 4]);
    }
    CHECK((target == expected));
}

TEST_CASE("the scatter shuffles on its way, for rows of every length") {
    Random random(9);
    on_each_vector_target([&] {
        for (const int64_t width : {2, 4, 8}) {
            for (int64_t length = 32; length < 140; ++length) {
                const Shape box{3, 2, length};
                const Shape chunk{4, 3, length + length % 3};
                const Shape source_shape{3, 5, length + 7};
                const Data source = random.bytes(element_count(source_shape) * width);
                Data planes(element_count(chunk) * width);
                Data expected = planes;
                for_each_point(box, [&](const Shape& point) {
                    for (int64_t byte = 0; byte < width; ++byte) {
                        expected[byte * element_count(chunk) + position(point, chunk)] =
                            source[position(point, source_shape) * width + byte];
                    }
                });
                REQUIRE(BoxCopier(width).copy_shuffled(
                    box, {source.data(), packed_strides(source_shape, width)},
                    packed_strides(chunk, width), planes));
                CHECK((planes == expected));
            }
        }
    });
}

TEST_CASE("byte and bit planes, and byte order") {
    on_each_vector_target([] {
        Random random(8);
        for (const size_t width : {1, 2, 3, 4, 8, 16}) {
            for (const size_t count : {8, 72, 1000}) {
                const Data in = random.bytes(static_cast<int64_t>(width * count));
                Data planes(in.size());
                Data bits(in.size());
                Data swapped = in;
                shuffle_bytes(in, width, planes);
                shuffle_bits(in, bits);
                const size_t word = width == 3 || width == 16 ? 1 : width;
                swap_bytes(swapped, static_cast<int64_t>(word));
                bool right = true;
                for (size_t i = 0; i < in.size(); ++i) {
                    right = right && planes[i % width * count + i / width] == in[i] &&
                            swapped[i - i % word + word - 1 - i % word] == in[i];
                    for (size_t bit = 0; bit < 8; ++bit) {
                        right = right && (bits[(bit * in.size() + i) / 8] >> i % 8 &
                                          std::byte{1}) == (in[i] >> bit & std::byte{1});
                    }
                }
                CHECK(right);
            }
        }
    });
}

} // namespace dicer::test
