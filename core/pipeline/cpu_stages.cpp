#include "core/codec/encode.h"
#include "core/kernels/box_copier.h"
#include "core/kernels/reduce.h"
#include "core/kernels/unions.h"
#include "core/pipeline/device.h"

namespace dicer {
namespace {

class CpuLane : public Lane {
public:
    explicit CpuLane(const Work& work)
        : work_(work), type_(work.source.info.type), arrays_(chunk_arrays(work.target, type_)),
          copier_(type_.bytes) {
        for (const ChunkArray& array : arrays_) {
            encoders_.emplace_back(work.target.codec, array.shuffle_bytes);
        }
    }

    void reduce(const Box& piece, Slot& slot, Slot* reduced) override {
        const Pyramid& pyramid = work_.target.pyramid;
        const auto [from, to] = reduction_boxes(work_, piece);
        reduce_box(pyramid.method, pyramid.factors[slot.level], type_, from.shape,
                   slot.view.from(from.origin, slot.box.origin).read_only(), to.shape,
                   reduced->view.from(to.origin, reduced->box.origin));
    }

    void encode(Batch& batch) override {
        const Slot& slot = *batch.slot;
        const Target& target = work_.target;
        const int64_t elements = element_count(target.levels[slot.level].chunk);
        const bool is_raw = target.codec.compression == Compression::none;
        Bytes free = batch.buffer.reserve(
            batch_bytes_per_chunk(work_.sweep.goal, target, slot.level) * work_.sweep.batch_chunks);
        for (const Box& box : batch.boxes) {
            const Bytes records =
                arrays_[0].field ? fill_chunk(slot, box, records_.reserve(elements * type_.bytes))
                                 : Bytes{};
            for (size_t n = 0; n < arrays_.size(); ++n) {
                const int64_t bytes = elements * arrays_[n].element_bytes;
                const Bytes out = free.first(encoded_bound(bytes));
                free = free.subspan(out.size());
                // What needs no compression is put together where it is sent from.
                const Bytes chunk = is_raw ? out.first(bytes) : chunk_.reserve(bytes);
                if (const auto& field = arrays_[n].field) {
                    unpack_union(*field, records, type_.bytes, chunk);
                } else {
                    fill_chunk(slot, box, chunk);
                }
                const bool skipped = target.skips_fill && is_all(chunk, arrays_[n].fill);
                batch.chunks.push_back({{slot.level, n, box},
                                        out.first(skipped ? 0 : encoders_[n].encode(chunk, out))});
            }
        }
    }

private:
    Bytes fill_chunk(const Slot& slot, const Box& box, Bytes chunk) {
        const Grid& grid = work_.target.levels[slot.level];
        if (box.shape != grid.chunk) {
            fill_elements(chunk, work_.target.fill);
        }
        copier_.copy(box.shape, slot.view.from(box.origin, slot.box.origin).read_only(),
                     {chunk.data(), packed_strides(grid.chunk, type_.bytes, grid.order)});
        return chunk;
    }

    Work work_;
    const ElementType& type_;
    std::vector<ChunkArray> arrays_;
    std::vector<Encoder> encoders_;
    BoxCopier copier_;
    Buffer records_;
    Buffer chunk_;
};

class CpuStages : public Stages {
public:
    explicit CpuStages(const Work& work) : work_(work) {}

    std::byte* attach(Slot& slot, int64_t bytes) override {
        return slot.buffer.reserve(bytes).data();
    }
    std::unique_ptr<Lane> open_lane() override { return std::make_unique<CpuLane>(work_); }

private:
    Work work_;
};

} // namespace

std::unique_ptr<Stages> cpu_stages(const Work& work) { return std::make_unique<CpuStages>(work); }

} // namespace dicer
