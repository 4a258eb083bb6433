// Plays a schedule through on more threads than any test machine has, with no data and no clock.
#include "core/pipeline/chunking.h"
#include "core/pipeline/flat_io.h"
#include "core/pipeline/plan.h"
#include "core/pipeline/schedule.h"
#include "tests/unit/support.h"

#include <map>

namespace dicer::test {
namespace {

struct NoStages : Stages {
    std::byte* attach(Slot& /*slot*/, int64_t /*bytes*/) override { return nullptr; }
    std::unique_ptr<Lane> open_lane() override { return nullptr; }
};

struct NoSink : Sink {
    Write place(const ChunkId& /*id*/, ConstBytes /*encoded*/) override { return nullptr; }
};

// In the proportions that a profile of a zstd conversion shows.
double duration_of(const Job& job) {
    constexpr std::array per_element{0.15, 0.03, 0.72, 0.002, 0.1};
    int64_t elements = job.batch == nullptr ? element_count(job.piece.shape) : 0;
    for (const Box& box : job.batch == nullptr ? std::vector<Box>{} : job.batch->boxes) {
        elements += element_count(box.shape);
    }
    return per_element.at(static_cast<size_t>(job.kind)) * static_cast<double>(elements);
}

// How many threads are at work, on average, in the first pass.
double busy_threads(const Shape& shape, const ChunkingOptions& options, int threads) {
    const ArrayInfo info = make_array_info(shape, uint16);
    const Source source{info,
                        flat_access(shape, 2, strided_layout(shape, packed_strides(shape, 2), 0))};
    Target target = chunked_target(info, options);
    target.codec = with_shuffle(parse_codec("blosc-zstd"), std::nullopt);
    const Plan plan = make_plan(info, source.access, target, {threads, 64 * MiB * threads});
    const Sweep& sweep = plan.passes[0].sweep;
    NoStages stages;
    NoSink sink;
    Schedule schedule({sweep, target, source}, stages, sink, whole(shape));
    std::multimap<double, Job> running; // by when they end
    double now = 0;
    double worked = 0;
    for (std::optional<Job> job; !schedule.finished();) {
        while (std::ssize(running) < sweep.threads && (job || (job = schedule.next()))) {
            worked += duration_of(*job);
            running.emplace(now + duration_of(*job), *job);
            job.reset();
        }
        if (!running.empty()) {
            const auto first = running.extract(running.begin());
            now = first.key();
            job = schedule.complete(first.mapped());
        }
    }
    return worked / now;
}

} // namespace

TEST_CASE("a plan for 64 threads keeps them busy, however few the shards") {
    const Shape volume{121, 1999, 2217};
    CHECK(busy_threads(volume, {}, 64) > 56);
    CHECK(busy_threads(volume, {.shard = extents_of({128, 2048, 2304})}, 64) > 56);
    CHECK(busy_threads(volume, {.levels = auto_levels}, 64) > 56);
    CHECK(busy_threads({23000, 23000}, {.levels = auto_levels}, 64) > 52);
    CHECK(busy_threads({8000, 256, 256}, {.levels = auto_levels}, 64) > 56);
}

} // namespace dicer::test
