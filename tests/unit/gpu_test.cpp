// The GPU's own kernel bodies and stream logic, run over the host stand-in.
#include "core/pipeline/index_sources.h"
#include "core/pipeline/union_sources.h"
#include "gpu/choice.h"
#include "gpu/operations.h"
#include "gpu/self_check.h"
#include "gpu/tiles.h"
#include "tests/stand_in/stand_in.h"
#include "tests/unit/pipeline_support.h"

#include <sys/mman.h>

#include <numeric>

namespace dicer::test {

TEST_CASE("gpu: every kernel gives the CPU's stored bytes") {
    const auto counts = std::make_shared<StandInCounts>();
    gpu::check_against_cpu(stand_in({}, counts), 2,
                           [](const std::string& job, const std::string& fault) {
                               CHECK_MESSAGE(fault.empty(), job, ": ", fault);
                           });
    CHECK(counts->kernels + 1 == 1U << std::variant_size_v<gpu::Kernel>);
    CHECK(counts->device_bytes == 0);
}

TEST_CASE("gpu: the CPU's seeded jobs, with streams that dawdle") {
    check_random_jobs(60, gpu::make_device(stand_in({.most_delay_microseconds = 200})));
}

TEST_CASE("gpu: slots are reused on every level only once the device is done with them") {
    const ArrayInfo info = make_array_info({13, 19, 43}, uint16);
    const Data data = Random(1).bytes(info.bytes());
    const Source source = in_memory(info, data);
    for (const char* round : {"up", "down"}) {
        const Target target = target_for(info, {.chunk = extents_of({2, 6, 16}),
                                                .levels = 4,
                                                .round_down = std::string_view(round) == "down"});
        check_run(fine_plan(source, target, 4,
                            gpu::make_device(stand_in({.most_delay_microseconds = 1000}))),
                  source, data);
    }
}

TEST_CASE("gpu: readers' kernels write a slot only once the device is done with it") {
    const ArrayInfo info = make_array_info({26, 43}, uint16);
    const Data data = Random(5).bytes(info.bytes());
    const Source field = in_memory(info, data);
    const Indexing some{0, std::make_shared<Shape>(Shape{21, 2, 3, 9}), false};
    auto rows = std::make_shared<Shape>(info.shape[0]);
    std::iota(rows->rbegin(), rows->rend(), 0);
    const Indexing reversed{0, rows, false};
    // Each of these undoes itself.
    for (const Source& source : {without_missing(with_missing(field, Value(2)), Value(2), false),
                                 scattered(field, gathered(field, some, {}), some, {}),
                                 gathered(gathered(field, reversed, {}), reversed, {})}) {
        const Target target = target_for(info, {.chunk = extents_of({4, 16}), .levels = 2});
        check_run(fine_plan(source, target, 3,
                            gpu::make_device(stand_in({.most_delay_microseconds = 500}))),
                  source, data);
    }
}

TEST_CASE("gpu: a fault in any call, at once or later, is an error and frees all") {
    const ArrayInfo info = make_array_info({5, 9, 13}, uint16);
    const Data data = Random(2).bytes(info.bytes());
    const Source source = in_memory(info, data);
    const Target target = target_for(info, {.chunk = extents_of({4, 8, 8}), .levels = 3});
    int64_t failing = 0;
    for (bool failed = true; failed; ++failing) {
        CAPTURE(failing);
        const auto counts = std::make_shared<StandInCounts>();
        const Plan plan = fine_plan(source, target, 2,
                                    gpu::make_device(stand_in({.failing_call = failing}, counts)));
        try {
            check_run(plan, source, data);
            failed = false;
            CHECK(counts->calls <= failing);
        } catch (const Error& error) {
            CHECK(std::string_view(error.what()).starts_with("the GPU failed"));
        }
        CHECK(counts->device_bytes == 0);
    }
    CHECK(failing > 100);
}

TEST_CASE("gpu: device memory stays within the plan, and too little is refused at once") {
    const ArrayInfo info = make_array_info({20, 150, 170}, uint16);
    const Data data = Random(3).bytes(info.bytes());
    const Source source = in_memory(info, data);
    const Target target = target_for(info, {.chunk = extents_of({16, 64, 64}), .levels = 2});
    const auto counts = std::make_shared<StandInCounts>();
    const Plan plan =
        make_plan(info, source.access, target, {2}, gpu::make_device(stand_in({}, counts)));
    check_run(plan, source, data);
    CHECK(counts->peak_device_bytes > info.bytes());
    CHECK(counts->peak_device_bytes <= plan.device_memory);
    CHECK_THROWS_AS(
        make_plan(info, source.access, target, {2}, gpu::make_device(stand_in({.memory = MiB}))),
        Error);
}

TEST_CASE("gpu: more levels than a grid's y, and offsets past 2^32") {
    constexpr int64_t levels = 8 * 65535 + 9;
    constexpr int64_t entry_stride = 5 * GiB;
    constexpr size_t size = entry_stride + 2 * levels;
    auto* field = static_cast<std::byte*>(mmap(nullptr, size, PROT_READ | PROT_WRITE,
                                               MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0));
    REQUIRE(field != MAP_FAILED);
    const Data expected = Random(4).bytes(levels);
    for (int64_t level = 0; level < levels; ++level) {
        field[entry_stride + 2 * level] = expected[level];
    }
    Data buffer(levels);
    const int64_t index = 1;
    const gpu::Kernel kernel = gpu::index_kernel(
        {field, {&index, 0, entry_stride, 2}, buffer.data(), {nullptr, 0, 1, 1}, 1, levels, 1});
    CHECK(std::get<gpu::LevelsLastKernel>(kernel).grid().blocks_y == 65535);
    run_on_host(kernel);
    CHECK((buffer == expected));
    munmap(field, size);
}

TEST_CASE("gpu: the sparse query gives all three extents, whatever the result held") {
    const gpu::SparseProperties stale{{7, 7, 7}, 7, 7};
    for (gpu::SparseProperties properties : {gpu::SparseProperties{}, stale}) {
        for (const int levels : {3, 1}) {
            gpu::query_sparse(*stand_in({}), 1, {512, 512, 0}, levels, properties);
            CHECK(properties.tile == gpu::Extent3{256, 128, 1});
            CHECK(properties.miptail_first_level == (levels == 3 ? 2 : 0));
            CHECK(properties.miptail_bytes == (levels == 3 ? 32 * KiB : 0));
        }
        properties = stale;
        CHECK_THROWS_AS(gpu::query_sparse(*stand_in({.reports_no_depth = true}), 1, {512, 512, 0},
                                          1, properties),
                        Error);
    }
}

TEST_CASE("gpu: the capability is checked before a sparse array is made") {
    const auto counts = std::make_shared<StandInCounts>();
    const auto plain = stand_in({.has_sparse_arrays = false}, counts);
    gpu::SparseProperties properties;
    CHECK_THROWS_AS(gpu::query_sparse(*plain, 1, {512, 512, 0}, 1, properties), Error);
    CHECK_FALSE(gpu::tile_geometry(plain.get(), make_array_info({512, 512}, {}), 1)
                    .from_driver.has_value());
    CHECK(counts->calls == 0);
}

TEST_CASE("gpu: auto takes it only for a job that is large enough") {
    CHECK(gpu::choose_device({}, GiB - 1, GiB) == nullptr);
    CHECK(gpu::choose_device({}, GiB, GiB) != nullptr);
    CHECK(gpu::choose_device({}, max_array_bytes) == nullptr);
    CHECK(gpu::choose_device(gpu::parse_device("cuda:0"), 1) != nullptr);
    CHECK_THROWS_AS(gpu::choose_device(gpu::parse_device("cuda:1"), 1), Error);
}

} // namespace dicer::test
