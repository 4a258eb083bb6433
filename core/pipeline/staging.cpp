#include "core/pipeline/staging.h"

#include "core/pipeline/flat_io.h"
#include "core/pipeline/run.h"
#include "core/system/once.h"

namespace dicer {
namespace {

class StagingSink : public Sink {
public:
    StagingSink(const StagedArray& staged, const ArrayInfo& info, const Grid& grid)
        : staged_(staged), bytes_(info.type.bytes),
          layout_(strided_layout(info.shape, staged.strides, 0)),
          chunk_strides_(packed_strides(grid.chunk, bytes_, grid.order)) {}

    Write place(const ChunkId& id, ConstBytes /*encoded*/) override {
        return [this, box = id.box](ConstBytes chunk) {
            const WriteAt write_at = [this](int64_t offset, ConstBytes run) {
                if (staged_.file) {
                    staged_.file->write_at(offset, run);
                } else {
                    memcpy(&staged_.elements[offset], run.data(), run.size());
                }
            };
            write_flat(write_at, layout_, bytes_, box, {chunk.data(), chunk_strides_});
        };
    }

private:
    const StagedArray& staged_;
    int64_t bytes_;
    Layout layout_;
    Shape chunk_strides_;
};

} // namespace

Staging plan_staging(Source source, const AxisOrder& order_in_memory, const Resources& resources) {
    const ArrayInfo info = source.info;
    const bool in_memory =
        info.bytes() <= (resources.memory - process_bytes - source.access.shared_bytes) / 3;
    const int64_t held = in_memory ? info.bytes() : 0;
    const AxisOrder order = in_memory ? order_in_memory : c_order(info.rank());
    source.access.shared_bytes += held;
    const Target target = flat_target(info, source.access, order);
    const Plan plan = make_plan(info, source.access, target, resources);
    auto copy = [=, source = std::move(source), folder = resources.spill_folder] {
        StagedArray staged{packed_strides(info.shape, info.type.bytes, order)};
        if (in_memory) {
            staged.elements = staged.memory.reserve(held);
        } else {
            staged.file = std::make_shared<const File>(File::temporary(folder));
        }
        StagingSink sink(staged, info, target.levels[0]);
        Progress unseen;
        run_plan(plan, source, sink, folder, unseen);
        return staged;
    };
    return {made_on_demand(std::move(copy)), in_memory, held, plan.peak_memory};
}

} // namespace dicer
