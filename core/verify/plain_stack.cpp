#include "core/verify/plain_stack.h"

#include "core/system/scouts.h"
#include "core/verify/packed.h"

#include <algorithm>

namespace dicer {
namespace {

int64_t member_number(const Stack& stack, const Shape& point) {
    return ravel({point.begin(), point.begin() + stack.outer_rank}, whole(stack.outer_shape()));
}

// `otherwise` stands along the member's axes that the stack left out.
Shape in_member(const Stack& stack, const Shape& values, size_t rank, int64_t otherwise) {
    Shape inner(rank, otherwise);
    for (size_t n = 0; n < stack.member_axes.size(); ++n) {
        inner[stack.member_axes[n]] = values[stack.outer_rank + n];
    }
    return inner;
}

struct HeldMember {
    int64_t number = -1;
    PlainArray array;
    PlainRead read;
};

} // namespace

PlainArray plain_stacked(const Stack& stack, const PlainArray& usual,
                         const std::function<PlainArray(int64_t)>& member) {
    const size_t rank = usual.info.rank();
    PlainArray array = usual;
    array.info = stack.info;
    array.block = permuted(usual.block, stack.member_axes);
    array.block.insert(array.block.begin(), stack.outer_rank, 1);
    array.open = [=] {
        return [=, held = HeldMember()](const Box& box, Bytes out) mutable {
            Shape one = box.shape;
            std::fill_n(one.begin(), stack.outer_rank, 1);
            const Box inner{in_member(stack, box.origin, rank, 0), in_member(stack, one, rank, 1)};
            const int64_t bytes = element_count(one) * stack.info.type.bytes;
            for (int64_t n = 0, count = tile_count(box, one); n < count; ++n) {
                const int64_t number = member_number(stack, nth_tile(box, one, n).origin);
                if (number != held.number) {
                    held = {};
                    held.array = member(number);
                    held.read = held.array.open();
                    held.number = number;
                }
                held.read(inner, out.subspan(n * bytes, bytes));
            }
        };
    };
    if (usual.scout) {
        array.scout = stacked_scout(stack, rank, [member](int64_t n) { return member(n).scout; });
    }
    array.file_of = [=](const Shape& point) {
        return member(member_number(stack, point)).file_of(in_member(stack, point, rank, 0));
    };
    return array;
}

} // namespace dicer
