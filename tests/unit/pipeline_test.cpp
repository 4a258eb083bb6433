#include "core/pipeline/adaptors.h"
#include "core/pipeline/chunking.h"
#include "core/pipeline/flat_io.h"
#include "core/pipeline/run.h"
#include "core/verify/plain_reduce.h"
#include "tests/unit/support.h"

#include <algorithm>

namespace dicer::test {
namespace {

Source in_memory(const ArrayInfo& info, const Data& data) {
    const ReadAt read_at = [&data](int64_t offset, Bytes out) {
        std::copy_n(&data.at(offset), out.size(), out.begin());
    };
    return flat_source(info, read_at,
                       strided_layout(info.shape, packed_strides(info.shape, info.type.bytes), 0),
                       false);
}

// Unpacks chunks by index arithmetic, and notes any padding that is not the fill value.
class MemorySink : public Sink {
public:
    MemorySink(const ArrayInfo& info, const Target& target) : target_(target) {
        for (size_t level = 0; level < target.levels.size(); ++level) {
            infos.push_back(
                make_array_info(level_shape(target.pyramid, info.shape, level), info.type));
            levels.emplace_back(infos.back().bytes());
        }
    }

    Write place(const ChunkId& id, ConstBytes /*encoded*/) override {
        order.emplace_back(id.level, id.box.origin);
        return [this, id](ConstBytes bytes) {
            const ArrayInfo& info = infos[id.level];
            for_each_point(target_.levels[id.level].chunk, [&](Shape point) {
                const ConstBytes element = bytes.first(info.type.bytes);
                bytes = bytes.subspan(info.type.bytes);
                std::ranges::transform(point, id.box.origin, point.begin(), std::plus{});
                if (std::ranges::equal(point, info.shape, std::less{})) {
                    std::ranges::copy(
                        element, &levels[id.level][position(point, info.shape) * info.type.bytes]);
                } else if (!std::ranges::equal(element, target_.fill)) {
                    dirty = true;
                }
            });
        };
    }

    Source reopen(size_t level) override { return in_memory(infos[level], levels[level]); }

    std::vector<ArrayInfo> infos;
    std::vector<Data> levels;
    std::vector<std::pair<size_t, Shape>> order;
    std::atomic<bool> dirty = false;

private:
    const Target& target_;
};

Target target_for(const ArrayInfo& info, const ChunkingOptions& options) {
    Target target = chunked_target(info, options);
    target.fill = zero_value(info.type);
    return target;
}

// The smallest blocks there can be, on many threads: most reuse of slots, and most seams.
Plan fine_plan(const Source& source, const Target& target, int threads) {
    Plan plan = make_plan(source.info, source.access, target, {1, GiB});
    for (Pass& pass : plan.passes) {
        pass = {plan_sweep(pass.sweep.goal, target, threads, 0)};
        pass.sweep.slots = 2;
        pass.sweep.batch_chunks = 2;
    }
    return plan;
}

void check_run(const Plan& plan, const Source& source, const Data& expected, MemorySink& sink) {
    Progress progress;
    run_plan(plan, source, sink, std::filesystem::temp_directory_path(), progress);
    CHECK((sink.levels[0] == expected));
    CHECK_FALSE(sink.dirty);
    const Pyramid& rule = plan.target.pyramid;
    for (size_t n = 1; n < sink.levels.size(); ++n) {
        Data reduced(sink.levels[n].size());
        plain_reduce(rule.method, rule.factors[n - 1], source.info.type, sink.infos[n - 1].shape,
                     sink.levels[n - 1], sink.infos[n].shape, reduced);
        CHECK((sink.levels[n] == reduced));
    }
}

void check_run(const Plan& plan, const Source& source, const Data& expected) {
    MemorySink sink(source.info, plan.target);
    check_run(plan, source, expected, sink);
}

} // namespace

TEST_CASE("three 9x13 frames into 16x16 chunks") {
    const ArrayInfo info = make_array_info({3, 9, 13}, uint16);
    const Data data = Random(1).bytes(info.bytes());
    const Source source = in_memory(info, data);
    const Target target = target_for(info, {.chunk = "1,16,16"});
    MemorySink sink(info, target);
    check_run(make_plan(info, source.access, target, {}), source, data, sink);
    CHECK(sink.order.size() == 3);
}

TEST_CASE("zero padding after buffer reuse, on every level") {
    const ArrayInfo info = make_array_info({19, 37, 43}, uint16);
    const Data data(info.bytes(), std::byte{0xff});
    const Source source = in_memory(info, data);
    check_run(fine_plan(source, target_for(info, {.chunk = "4,4,4", .levels = "4"}), 1), source,
              data);
}

TEST_CASE("worker boundaries change neither the values nor the order of the chunks") {
    const ArrayInfo info = make_array_info({13, 21, 30}, uint16);
    const Data data = Random(2).bytes(info.bytes());
    const Source source = in_memory(info, data);
    const Target target = target_for(info, {.chunk = "3,4,5", .shard = "6,8,10", .levels = "3"});
    MemorySink alone(info, target);
    check_run(fine_plan(source, target, 1), source, data, alone);
    for (const int threads : {2, 3, 16}) {
        MemorySink together(info, target);
        check_run(fine_plan(source, target, threads), source, data, together);
        CHECK((together.order == alone.order));
    }
}

TEST_CASE("random shapes, chunks, selections, orders and types go through whole") {
    Random random(3);
    for (int round = 0; round < 150; ++round) {
        CAPTURE(round);
        const auto rank = static_cast<size_t>(random.between(1, 5));
        const ArrayInfo info = make_array_info(
            random.shape(rank, 3000),
            parse_type(random.pick<const char*>({"u1", "i2", "u4", "i8", "V3"})).type);
        const int64_t bytes = info.type.bytes;
        const Data data = random.bytes(info.bytes());
        Recipe recipe{.type = info.type, .fill = random.bytes(bytes), .order = random.order(rank)};
        for (const int64_t extent : info.shape) {
            const int64_t start = random.between(0, extent / 4);
            const auto step = random.pick<int64_t>({1, 1, 1, 2, 3});
            recipe.select.push_back({start, step, ceil_div(extent - start, step)});
            recipe.padded.push_back(recipe.select.back().count + random.pick<int64_t>({0, 0, 2}));
        }
        recipe.result = make_array_info(permuted(recipe.padded, recipe.order), info.type);
        Data expected;
        for_each_point(recipe.result.shape, [&](const Shape& point) {
            Shape from = permuted(point, inverse(recipe.order));
            for (size_t d = 0; d < rank; ++d) {
                from[d] = recipe.select[d].start + from[d] * recipe.select[d].step;
            }
            const bool inside = std::ranges::equal(from, info.shape, std::less{});
            const std::byte* element =
                inside ? &data[position(from, info.shape) * bytes] : recipe.fill.data();
            expected.insert(expected.end(), element, element + bytes);
        });
        Source stored = in_memory(info, data);
        stored.access.block = random.within(info.shape);
        const Source source = follow_recipe(stored, recipe);
        Target target = target_for(source.info, {.chunk = to_text(random.within(source.info.shape)),
                                                 .levels = std::to_string(random.between(1, 4)),
                                                 .round = round % 4 == 0 ? "down" : "up"});
        target.fill = recipe.fill;
        check_run(round % 3 == 0 ? make_plan(source.info, source.access, target, {3, GiB})
                                 : fine_plan(source, target, 3),
                  source, expected);
    }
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
    const Plan plan = fine_plan(source, target_for(info, {.chunk = "4,4"}), 4);
    MemorySink sink(info, plan.target);
    Progress progress;
    CHECK_THROWS_WITH(run_plan(plan, source, sink, "", progress), "no more");
}

} // namespace dicer::test
