#include "core/pipeline/stack_source.h"

#include "core/array/layout.h"
#include "core/system/scouts.h"

#include <algorithm>

namespace dicer {
namespace {

class StackReader : public Reader {
public:
    StackReader(const Stack& stack, std::function<Source(int64_t)> member, ElementKernels& kernels)
        : stack_(stack), member_(std::move(member)), kernels_(kernels), one_(stack.info.shape),
          numbering_(packed_strides(stack.outer_shape(), 1)) {
        std::fill_n(one_.begin(), stack.outer_rank, 1);
        numbering_.resize(one_.size());
    }

    void read(const Box& box, const View& out) override {
        for (const Box& part : blocks_in(box, one_)) {
            open(offset_of(part.origin, numbering_));
            const size_t rank = source_.info.rank();
            Box inner{Shape(rank, 0), Shape(rank, 1)};
            View view{out.from(part.origin, box.origin).data, Shape(rank, max_array_bytes)};
            for (size_t d = stack_.outer_rank; d < one_.size(); ++d) {
                const size_t own = stack_.member_axes[d - stack_.outer_rank];
                inner.origin[own] = part.origin[d];
                inner.shape[own] = part.shape[d];
                view.strides[own] = out.strides[d];
            }
            reader_->read(inner, view);
        }
    }

private:
    void open(int64_t number) {
        if (!reader_ || number != number_) {
            reader_.reset();
            source_ = member_(number);
            reader_ = source_.open(kernels_);
            number_ = number;
        }
    }

    Stack stack_;
    std::function<Source(int64_t)> member_;
    ElementKernels& kernels_;
    Shape one_;
    Shape numbering_;
    int64_t number_ = 0;
    Source source_;
    std::unique_ptr<Reader> reader_;
};

} // namespace

Access without_axis(Access access, size_t axis) {
    access.block.erase(access.block.begin() + axis);
    access.anchor.erase(access.anchor.begin() + axis);
    std::erase(access.order, axis);
    std::ranges::for_each(access.order, [&](size_t& d) { d -= d > axis ? 1 : 0; });
    return access;
}

Source stacked(const Stack& stack, const Access& access, std::function<Source(int64_t)> member) {
    Access all = access;
    for (size_t d = access.block.size(); d-- > 0;) {
        if (std::ranges::count(stack.member_axes, d) == 0) {
            all = without_axis(all, d);
        }
    }
    const AxisOrder outer = c_order(stack.outer_rank);
    std::ranges::for_each(all.order, [&](size_t& d) { d += outer.size(); });
    all.order.insert(all.order.begin(), outer.begin(), outer.end());
    all.block.insert(all.block.begin(), outer.size(), 1);
    all.anchor.insert(all.anchor.begin(), outer.size(), 0);
    all.seek_bytes = std::max(all.seek_bytes, 32 * KiB); // going to another member opens a file
    Source source{stack.info, all, [stack, member](ElementKernels& kernels) {
                      return std::make_unique<StackReader>(stack, member, kernels);
                  }};
    if (access.is_remote) {
        source.scout =
            stacked_scout(stack, access.block.size(), [member = std::move(member)](int64_t number) {
                return member(number).scout;
            });
    }
    return source;
}

} // namespace dicer
