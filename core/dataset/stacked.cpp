#include "core/dataset/stacked.h"

#include "core/dataset/moved_margins.h"
#include "core/pipeline/copy/stored_chunks.h"
#include "core/pipeline/stack_source.h"
#include "core/store/store.h"
#include "core/system/once.h"
#include "core/system/scouts.h"
#include "core/verify/plain_stack.h"

#include <algorithm>
#include <deque>
#include <map>
#include <mutex>

namespace dicer {
namespace {

// A band of chunks is read from many members in turn, so they are worth keeping.
constexpr int64_t open_members_bytes = 8 * MiB;
constexpr int64_t least_member_bytes = 32 * KiB;

template <class Array>
std::function<Array(int64_t)> keeping_recent(std::function<Array(int64_t)> make,
                                             int64_t member_bytes) {
    struct Recent {
        std::mutex mutex;
        std::map<int64_t, std::function<const Array&()>> arrays;
        std::deque<int64_t> order;
    };
    const int64_t most =
        std::clamp<int64_t>(open_members_bytes / std::max(member_bytes, least_member_bytes), 2,
                            std::max<int64_t>(2, allowed_files() / 8));
    return [make = std::move(make), most, recent = std::make_shared<Recent>()](int64_t number) {
        std::unique_lock lock(recent->mutex);
        auto& kept = recent->arrays[number];
        if (!kept) {
            kept = made_on_demand([make, number] { return make(number); });
            recent->order.push_back(number);
        }
        const auto get = kept;
        if (std::ssize(recent->order) > most) {
            recent->arrays.erase(recent->order.front());
            recent->order.pop_front();
        }
        lock.unlock();
        return Array(get());
    };
}

Shape in_stack(const Stack& stack, const Shape& shape, const Shape& outer) {
    if (shape.empty()) {
        return {};
    }
    Shape result = permuted(shape, stack.member_axes);
    result.insert(result.begin(), outer.begin(), outer.end());
    return result;
}

StoredChunks member_chunks(const Dataset& member) {
    if (!member.chunks) {
        fail("only some parts of the stack have chunks or tiles");
    }
    member.source(); // which refuses a member that has lost some
    return member.chunks();
}

// Each member's own scout needs its file open, so that is done further ahead.
template <class Array>
Array opening_ahead(Array array, const Stack& stack, const StackMembers& members) {
    if (!array.scout || !members.open_ahead) {
        return array;
    }
    const Scout files = [stack, open = members.open_ahead](const Box& box, Wishes& wishes) {
        if (wishes.is_for_indexes()) {
            visit_members(stack, box, [&](int64_t number) {
                wishes.object(FirstBytes().size, [&](int64_t) { return open(number); });
            });
        }
    };
    array.scout = joint_scout([files] { return Scout(files); }, array.scout);
    return array;
}

} // namespace

Dataset stacked(const Stack& stack, const StackMembers& members) {
    // The files were checked when the stack was made, but that may be hours ago.
    const Dataset first_member = members.open(0);
    const Description& first = first_member.description;
    const auto open = [members, info = first.info](int64_t number) {
        Dataset member = members.open(number);
        const Description& found = member.description;
        if (found.info.shape != info.shape || found.info.type != info.type) {
            damaged("{}: part {} of the stack differs from the first in shape or type",
                    found.files.empty() ? "the source" : found.files.back().string(), number);
        }
        return member;
    };
    const Shape ones(stack.outer_rank, 1);
    Dataset dataset{first};
    Description& description = dataset.description;
    description.info = stack.info;
    description.margins =
        margins_stacked(stack, first.margins, first.info.rank(),
                        [open](int64_t n) { return open(n).description.margins; });
    description.chunk = in_stack(stack, first.chunk, ones);
    description.shard = in_stack(stack, first.shard, ones);

    for (Shape& level : description.levels) {
        level = in_stack(stack, level, stack.outer_shape());
    }
    dataset.source = [=] {
        Access access = open(0).source().access;
        for (const int64_t number : members.unusual) {
            const Access other = open(number).source().access;
            access.reader_bytes = std::max(access.reader_bytes, other.reader_bytes);
        }
        const auto member = keeping_recent<Source>([open](int64_t n) { return open(n).source(); },
                                                   access.shared_bytes);
        access.shared_bytes += members.held_bytes + open_members_bytes;
        return opening_ahead(stacked(stack, access, member), stack, members);
    };
    dataset.plain = [=] {
        PlainArray usual = open(0).plain();
        for (const int64_t number : members.unusual) {
            usual.reader_bytes = std::max(usual.reader_bytes, open(number).plain().reader_bytes);
        }
        const auto member = keeping_recent<PlainArray>(
            [open](int64_t n) { return open(n).plain(); }, usual.shared_bytes);
        usual.shared_bytes += members.held_bytes + open_members_bytes;
        return opening_ahead(plain_stacked(stack, usual, member), stack, members);
    };
    dataset.storage = stacked(stack, [open](int64_t number) { return open(number).storage; });
    if (first_member.chunks) {
        dataset.chunks = [=] {
            return stacked(stack, [open](int64_t number) { return member_chunks(open(number)); });
        };
    }
    return dataset;
}

} // namespace dicer
