#include "core/pipeline/adaptors.h"
#include "core/pipeline/flat_io.h"
#include "tests/unit/pipeline_support.h"

#include <algorithm>
#include <map>

namespace dicer::test {

TEST_CASE("three 9x13 frames into 16x16 chunks") {
    const ArrayInfo info = make_array_info({3, 9, 13}, uint16);
    const Data data = Random(1).bytes(info.bytes());
    const Source source = in_memory(info, data);
    const Target target = target_for(info, {.chunk = extents_of({1, 16, 16})});
    MemorySink sink(info, target);
    check_run(make_plan(info, source.access, target, {}), source, data, sink);
    CHECK(sink.order.size() == 3);
}

TEST_CASE("zero padding after buffer reuse, on every level") {
    const ArrayInfo info = make_array_info({19, 37, 43}, uint16);
    const Data data(info.bytes(), std::byte{0xff});
    const Source source = in_memory(info, data);
    check_run(fine_plan(source, target_for(info, {.chunk = extents_of({4, 4, 4}), .levels = 4}), 1),
              source, data);
}

TEST_CASE("worker boundaries change neither the values nor the order of the chunks") {
    const ArrayInfo info = make_array_info({13, 21, 30}, uint16);
    const Data data = Random(2).bytes(info.bytes());
    const Source source = in_memory(info, data);
    const Target target = target_for(
        info, {.chunk = extents_of({3, 4, 5}), .shard = extents_of({6, 8, 10}), .levels = 3});
    MemorySink alone(info, target);
    check_run(fine_plan(source, target, 1), source, data, alone);
    for (const int threads : {2, 3, 16}) {
        MemorySink together(info, target);
        check_run(fine_plan(source, target, threads), source, data, together);
        CHECK((together.order == alone.order));
    }
}

TEST_CASE("random shapes, chunks, selections, orders and types go through whole") {
    check_random_jobs(150, nullptr);
}

TEST_CASE("offsets past 2^32, in a sparse file") {
    const ArrayInfo info = make_array_info({5, 30000, 30000}, uint16);
    const auto file =
        std::make_shared<const File>(File::temporary(std::filesystem::temp_directory_path()));
    const Layout layout = strided_layout(info.shape, packed_strides(info.shape, 2), 0);
    const Box corner{{4, 29998, 29997}, {1, 2, 3}};
    const Data data = Random(4).bytes(12);
    write_flat(writing_to(*file), layout, 2, corner, {data.data(), {12, 6, 2}});
    CHECK(file->size() == 9'000'000'000);
    Data last_row(6);
    file->read_at(9'000'000'000 - 6, last_row);
    CHECK(std::ranges::equal(last_row, std::span(data).last(6)));
    const Source source = cropped(flat_source(info, reading_from(file), layout, false), corner);
    check_run(fine_plan(source, target_for(source.info, {}), 1), source, data);
}

TEST_CASE("an error on one thread ends the run") {
    const ArrayInfo info = make_array_info({64, 64}, uint16);
    const ReadAt failing = [](int64_t offset, Bytes out) {
        std::ranges::fill(out, std::byte{0});
        if (offset > 4000) {
            fail("no more");
        }
    };
    const Source source =
        flat_source(info, failing, strided_layout(info.shape, {128, 2}, 0), false);
    const Plan plan = fine_plan(source, target_for(info, {.chunk = extents_of({4, 4})}), 4);
    MemorySink sink(info, plan.target);
    Progress progress;
    CHECK_THROWS_WITH(run_plan(plan, source, sink, "", progress), "no more");
}

TEST_CASE("a selective sink is surveyed before the schedule asks what it wants") {
    struct SurveyedSink : MemorySink {
        using MemorySink::MemorySink;

        bool is_selective() const override { return true; }
        void survey(size_t level, const Box& box, int /*threads*/) override {
            surveyed[level] = box;
        }
        bool wants(size_t level, const Box& box) override {
            const Box present = intersection(box, whole(infos[level].shape));
            was_asked_blind = was_asked_blind || !surveyed.contains(level) ||
                              intersection(present, surveyed[level]).shape != present.shape;
            return true;
        }

        std::map<size_t, Box> surveyed;
        bool was_asked_blind = false;
    };
    const ArrayInfo info = make_array_info({9, 21, 13}, {});
    const Data data = Random(1).bytes(info.bytes());
    const Source source = in_memory(info, data);
    const Target target = target_for(info, {.chunk = extents_of({2, 4, 4}), .levels = 3});
    SurveyedSink sink(info, target);
    check_run(fine_plan(source, target, 3), source, data, sink);
    CHECK(sink.surveyed.size() == 3);
    CHECK_FALSE(sink.was_asked_blind);
}

} // namespace dicer::test
