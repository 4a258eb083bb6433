#include "core/dataset/pieces/decoded_pieces.h"

#include <algorithm>
#include <iterator>

namespace dicer {

DecodedPieces::Slot& DecodedPieces::take(int64_t number) {
    const std::lock_guard lock(mutex_);
    auto slot = std::ranges::find(recent_, number, &Slot::wanted);
    if (slot == recent_.end()) {
        const auto oldest = std::find_if(recent_.rbegin(), recent_.rend(),
                                         [](const Slot& each) { return each.users == 0; });
        const bool may_grow = std::ssize(recent_) < count_ || oldest == recent_.rend();
        slot = may_grow ? recent_.emplace(recent_.end()) : std::prev(oldest.base());
        slot->wanted = number;
    }
    recent_.splice(recent_.begin(), recent_, slot);
    ++slot->users;
    return *slot;
}

DecodedPieces::Held DecodedPieces::get(int64_t number, const std::function<ConstBytes()>& decode) {
    const std::shared_ptr<Slot> slot(&take(number), [this](Slot* taken) {
        const std::lock_guard lock(mutex_);
        --taken->users;
    });
    const std::lock_guard lock(slot->filling);
    if (slot->held != number) {
        const ConstBytes decoded = decode();
        slot->held.reset();
        slot->bytes = slot->buffer.reserve(std::ssize(decoded)).first(decoded.size());
        copy_bytes(decoded, slot->bytes);
        slot->held = number;
    }
    return {.owner = slot, .bytes = slot->bytes};
}

} // namespace dicer
