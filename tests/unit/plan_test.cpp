#include "core/pipeline/chunking.h"
#include "core/pipeline/flat_io.h"
#include "core/pipeline/plan.h"
#include "tests/unit/support.h"

namespace dicer::test {
namespace {

Access flat(const Shape& shape) {
    return flat_access(shape, 2, strided_layout(shape, packed_strides(shape, 2), 0));
}

Plan plan_for(const Shape& shape, const Access& access, int64_t memory, int threads = 2) {
    const ArrayInfo info = make_array_info(shape, uint16);
    Target target = chunked_target(info, {.levels = auto_levels});
    target.codec = with_shuffle(parse_codec("blosc-zstd"), std::nullopt);
    return make_plan(info, access, target, {threads, memory});
}

} // namespace

TEST_CASE("automatic chunks are 64 cubed or 1024 squared, shrunk to the array") {
    const auto chunk = [](const Shape& shape) {
        return to_text(chunked_target(make_array_info(shape, uint16), {}).levels[0].chunk);
    };
    CHECK(chunk({500, 2000, 2000}) == "64,64,64");
    CHECK(chunk({20000, 20000}) == "1024,1024");
    CHECK(chunk({9, 3, 500, 2000, 2000}) == "1,1,64,64,64");
    CHECK(chunk({3, 9, 13}) == "3,9,13");
}

TEST_CASE("a stream's chunk-deep slab stays under 128 MiB, and its auto axis is never halved") {
    ArrayInfo info = make_array_info({1 << 20, 2048, 2304}, uint16);
    info.growing_axis = 0;
    info.open_ended = true;
    const Target target = chunked_target(info, {.levels = auto_levels});
    CHECK(target.levels[0].chunk[0] * 2048 * 2304 * 2 < 128 * MiB);
    CHECK(to_text(target.pyramid.factors.at(0)) == "1,2,2");
}

TEST_CASE("z is halved once that leaves the voxels nearer to cubic") {
    ArrayInfo info = make_array_info({256, 1024, 1024}, uint16);
    calibrate(info.axes[0], 0.4, "um");
    calibrate(info.axes[1], 100, "nm");
    calibrate(info.axes[2], 100, "nm");
    const Pyramid pyramid = chunked_target(info, {.levels = auto_levels}).pyramid;
    CHECK(pyramid.factors == std::vector<Shape>{{1, 2, 2}, {1, 2, 2}, {2, 2, 2}, {2, 2, 2}});
}

TEST_CASE("memory does not grow with the array") {
    for (const Shape& shape : {Shape{121, 1999, 2217}, Shape{30000, 40000, 40000}}) {
        const Plan plan = plan_for(shape, flat(shape), GiB);
        CHECK(plan.peak_memory < 192 * MiB);
        CHECK(plan.passes[0].sweep.block[0] == 64);
        CHECK_FALSE(plan.passes[0].spill.has_value());
    }
}

TEST_CASE("planes that must be decoded whole are spilled only if a slab does not fit") {
    const Shape shape{500, 2000, 2000};
    const Access planes = block_access({1, 2000, 2000}, 16 * MiB);
    CHECK_FALSE(plan_for(shape, planes, GiB).passes[0].spill.has_value());
    const Plan tight = plan_for(shape, planes, 128 * MiB);
    CHECK(tight.passes[0].spill.has_value());
    CHECK(tight.peak_memory <= 128 * MiB);
}

TEST_CASE("threads give way to the cap, and a refusal names a cap that works") {
    const Shape shape{500, 2000, 2000};
    CHECK(plan_for(shape, flat(shape), 128 * MiB, 128).peak_memory <= 128 * MiB);
    int64_t named = 0;
    try {
        plan_for(shape, flat(shape), MiB);
    } catch (const Error& error) {
        const std::string message = error.what();
        named = std::stol(message.substr(message.find("--memory ") + 9));
    }
    CHECK_NOTHROW(plan_for(shape, flat(shape), named * MiB));
    CHECK_THROWS_AS(plan_for(shape, flat(shape), (named - 1) * MiB), Error);
}

} // namespace dicer::test
