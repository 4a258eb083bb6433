#include "tests/unit/pipeline_support.h"

#include "core/pipeline/adaptors.h"
#include "core/pipeline/flat_io.h"
#include "core/verify/plain_reduce.h"

namespace dicer::test {

Source in_memory(const ArrayInfo& info, const Data& data) {
    const ReadAt read_at = [&data](int64_t offset, Bytes out) {
        std::copy_n(&data.at(offset), out.size(), out.begin());
    };
    return flat_source(info, read_at,
                       strided_layout(info.shape, packed_strides(info.shape, info.type.bytes), 0),
                       false);
}

Target target_for(const ArrayInfo& info, const ChunkingOptions& options) {
    Target target = chunked_target(info, options);
    target.fill = zero_value(info.type);
    return target;
}

Plan fine_plan(const Source& source, const Target& target, int threads,
               const std::shared_ptr<const Device>& device) {
    Plan plan = make_plan(source.info, source.access, target, {1, GiB}, device);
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

void check_random_jobs(int rounds, const std::shared_ptr<const Device>& device) {
    Random random(3);
    for (int round = 0; round < rounds; ++round) {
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
        Target target =
            target_for(source.info, {.chunk = extents_of(random.within(source.info.shape)),
                                     .levels = random.between(1, 4),
                                     .round_down = round % 4 == 0});
        target.fill = recipe.fill;
        check_run(round % 3 == 0 ? make_plan(source.info, source.access, target, {3, GiB}, device)
                                 : fine_plan(source, target, 3, device),
                  source, expected);
    }
}

} // namespace dicer::test
