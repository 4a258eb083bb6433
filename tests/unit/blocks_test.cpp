#include "core/kernels/element_kernels.h"
#include "core/pipeline/blocks.h"
#include "tests/unit/support.h"

namespace dicer::test {
namespace {

struct Tile {
    Box box;
    std::byte value;
};

// Tiles of one value each, anywhere in a plane.
class Mosaic : public BlockList {
public:
    Mosaic(const std::vector<Tile>& tiles, int& fetches) : tiles_(tiles), fetches_(fetches) {}

    void locate(const Box& box, const Visit& visit) override {
        for (int64_t number = 0; number < std::ssize(tiles_); ++number) {
            const Tile& tile = tiles_[number];
            const auto read_at = [&](int64_t, Bytes out) {
                ++fetches_;
                std::ranges::fill(out, tile.value);
            };
            if (element_count(intersection(tile.box, box).shape) > 0) {
                visit({.box = tile.box,
                       .strides = {tile.box.shape[1], 1},
                       .bytes = EncodedBytes{{element_count(tile.box.shape), read_at}},
                       .number = number});
            }
        }
    }
    bool has_gaps() const override { return true; }
    std::string name_of(const Block& /*block*/) const override { return "a tile"; }

private:
    const std::vector<Tile>& tiles_;
    int& fetches_;
};

Data read_by_rows(const std::vector<Tile>& tiles, const Shape& shape, int& fetches) {
    const Source source =
        block_source(make_array_info(shape, {}), block_access(shape, 0), {std::byte{9}},
                     [&] { return std::make_unique<Mosaic>(tiles, fetches); });
    ElementKernels kernels;
    const auto reader = source.open(kernels);
    Data plane(element_count(shape));
    for (int64_t y = 0; y < shape[0]; ++y) {
        reader->read({{y, 0}, {1, shape[1]}}, {&plane[y * shape[1]], {shape[1], 1}});
    }
    return plane;
}

} // namespace

TEST_CASE("blocks may be irregular, overlap, share a box and leave gaps") {
    const std::vector<Tile> tiles{{{{0, 0}, {3, 4}}, std::byte{1}},
                                  {{{0, 0}, {3, 4}}, std::byte{2}},
                                  {{{2, 3}, {2, 9}}, std::byte{3}},
                                  {{{-1, 5}, {2, 1}}, std::byte{4}}};
    int fetches = 0;
    Data expected;
    for (const char digit : std::string_view("2222949"
                                             "2222999"
                                             "2223333"
                                             "9993333"
                                             "9999999")) {
        expected.push_back(static_cast<std::byte>(digit - '0'));
    }
    CHECK((read_by_rows(tiles, {5, 7}, fetches) == expected));
}

TEST_CASE("a block that successive boxes lie in is fetched once") {
    int fetches = 0;
    CHECK((read_by_rows({{{{0, 0}, {6, 2}}, std::byte{1}}}, {6, 2}, fetches) ==
           Data(12, std::byte{1})));
    CHECK(fetches == 1);
}

} // namespace dicer::test
