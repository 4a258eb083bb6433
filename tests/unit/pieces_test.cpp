#include "core/dataset/early_stop.h"
#include "core/dataset/pieces/pieces_dataset.h"
#include "core/dataset/utf16.h"
#include "core/kernels/element_kernels.h"
#include "tests/unit/support.h"

#include <algorithm>
#include <numeric>

namespace dicer::test {
namespace {

// Pieces of noise anywhere in an array of int16, and what they add up to.
struct Patchwork {
    ArrayInfo info;
    std::shared_ptr<PieceTable> pieces;
    Data file;
    std::vector<int16_t> expected;
};

PieceForm random_form(Random& random, const Shape& shape, bool spans_samples) {
    PieceForm form{.strides = Shape(shape.size()),
                   .big_endian = random.between(0, 2) == 0,
                   .value_bits = random.pick<int>({0, 0, 11})};
    int64_t span = 2;
    for (const size_t d : random.order(shape.size())) {
        form.strides[d] = span + random.pick<int64_t>({0, 0, 1, 700});
        span = form.strides[d] * shape[d];
    }
    if (spans_samples) {
        const AxisOrder order = random.order(shape.back());
        form.sample_order.assign(order.begin(), order.end());
    }
    if (random.between(0, 2) == 0) {
        form.decode = [](ConstBytes stored, const Shape&, Bytes out) {
            std::ranges::copy(stored.first(out.size()), out.begin());
        };
    }
    return form;
}

int16_t stored_value(const Data& file, int64_t offset, bool big_endian) {
    const int low = std::to_integer<int>(file[offset + (big_endian ? 1 : 0)]);
    return static_cast<int16_t>(low +
                                256 * std::to_integer<int>(file[offset + (big_endian ? 0 : 1)]));
}

void add_random_piece(Random& random, Patchwork& work) {
    const Shape& shape = work.info.shape;
    Box box{shape, random.within(shape)};
    std::ranges::transform(shape, box.origin.begin(),
                           [&](int64_t length) { return random.between(-1, length - 1); });
    const bool spans_samples = random.between(0, 2) == 0;
    if (spans_samples) {
        box.origin.back() = 0;
        box.shape.back() = shape.back();
    }
    const PieceForm form = random_form(random, box.shape, spans_samples);
    const int64_t offset = std::ssize(work.file);
    const Data bytes = random.bytes(span_bytes(box.shape, 2, form.strides));
    work.file.insert(work.file.end(), bytes.begin(), bytes.end());
    work.pieces->add({.box = box,
                      .form = work.pieces->add_form(form),
                      .offset = offset,
                      .size = std::ssize(bytes)});
    for_each_point(box.shape, [&](Shape within) {
        Shape point = within;
        for (size_t d = 0; d < point.size(); ++d) {
            point[d] += box.origin[d];
            if (point[d] < 0 || point[d] >= shape[d]) {
                return;
            }
        }
        within.back() = spans_samples ? form.sample_order[within.back()] : within.back();
        int value = stored_value(
            work.file,
            std::inner_product(within.begin(), within.end(), form.strides.begin(), offset),
            form.big_endian);
        if (form.value_bits != 0) {
            value = (value & 1023) - (value & 1024);
        }
        work.expected[position(point, shape)] = static_cast<int16_t>(value);
    });
}

Patchwork random_patchwork(Random& random) {
    const Shape shape = random.shape(random.between(1, 4), 300);
    const ArrayInfo info = make_array_info(shape, {Kind::signed_integer, 2});
    Patchwork work{.info = info,
                   .pieces = std::make_shared<PieceTable>(shape, info.type),
                   .expected = std::vector<int16_t>(element_count(shape))};
    for (int64_t n = random.between(1, 6); n > 0; --n) {
        add_random_piece(random, work);
    }
    const auto file = std::make_shared<const File>(File::in_memory());
    file->write_at(0, work.file);
    work.pieces->add_file(held_file(file));
    return work;
}

int16_t expected_at(const Patchwork& work, const Box& box, Shape within) {
    std::ranges::transform(within, box.origin, within.begin(), std::plus{});
    return work.expected[position(within, work.info.shape)];
}

} // namespace

TEST_CASE("pieces of any form and place read alike both ways, and are stored where they say") {
    Random random(17);
    int64_t mapped = 0;
    for (int round = 0; round < 200; ++round) {
        const Patchwork work = random_patchwork(random);
        const Dataset dataset = pieces_dataset({.info = work.info}, work.pieces, {});
        ElementKernels kernels;
        const auto reader = dataset.source().open(kernels);
        const PlainRead plain = dataset.plain().open();
        for (Box box : {whole(work.info.shape), whole(random.within(work.info.shape))}) {
            std::vector<int16_t> expected;
            for (size_t d = 0; d < box.shape.size(); ++d) {
                box.origin[d] = random.between(0, work.info.shape[d] - box.shape[d]);
            }
            for_each_point(box.shape, [&](const Shape& point) {
                expected.push_back(expected_at(work, box, point));
            });
            std::vector<int16_t> found(expected.size(), 1);
            const Bytes out = std::as_writable_bytes(std::span(found));
            reader->read(box, {out.data(), packed_strides(box.shape, 2)});
            REQUIRE((found == expected));
            std::ranges::fill(found, 1);
            plain(box, out);
            REQUIRE((found == expected));
        }
        int64_t wrong = 0;
        dataset.storage([&](const StoredRange& range) {
            if (range.strides.empty()) {
                return;
            }
            for_each_point(range.box.shape, [&](const Shape& point) {
                const int64_t offset = range.offset + offset_of(point, range.strides);
                ++mapped;
                if (stored_value(work.file, offset, range.big_endian) !=
                    expected_at(work, range.box, point)) {
                    ++wrong;
                }
            });
        });
        REQUIRE(wrong == 0);
    }
    CHECK(mapped > 500);
}

TEST_CASE("a run that stops early keeps the loops that it has begun") {
    CHECK((extents_reached({10, 4, 5}, 47) == Shape{3, 4, 5}));
    CHECK((extents_reached({10, 4, 5}, 7) == Shape{1, 2, 5}));
    CHECK((extents_reached({10, 4, 5}, 3) == Shape{1, 1, 3}));
}

TEST_CASE("UTF-16 becomes UTF-8, whatever it holds") {
    using namespace std::string_view_literals;
    CHECK(utf8_from_utf16("\xb5\0m\0\x3d\xd8\x2c\xdd\0\0x\0"sv) == "\u00b5m\U0001f52c");
    CHECK(utf8_from_utf16("\0a\xd8\x3d\0b\xdd\x2c\xd8\x3d"sv, true) == "a\ufffdb\ufffd\ufffd");
}

} // namespace dicer::test
