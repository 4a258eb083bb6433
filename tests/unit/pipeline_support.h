#pragma once

#include "core/pipeline/chunking.h"
#include "core/pipeline/run.h"
#include "tests/unit/support.h"

#include <algorithm>

namespace dicer::test {

Source in_memory(const ArrayInfo& info, const Data& data);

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

Target target_for(const ArrayInfo& info, const ChunkingOptions& options);

// The smallest blocks there can be, on many threads: most reuse of slots, and most seams.
Plan fine_plan(const Source& source, const Target& target, int threads,
               const std::shared_ptr<const Device>& device = nullptr);

// Level 0 must be `expected`, each other level must follow from it, and all padding must be fill.
void check_run(const Plan& plan, const Source& source, const Data& expected, MemorySink& sink);
void check_run(const Plan& plan, const Source& source, const Data& expected);

// Seeded shapes, chunks, selections, orders and types, against index arithmetic.
void check_random_jobs(int rounds, const std::shared_ptr<const Device>& device);

} // namespace dicer::test
