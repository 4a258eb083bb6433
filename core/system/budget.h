#pragma once

#include "core/array/shape.h"

#include <atomic>
#include <memory>

namespace dicer {

// A ledger of the memory that stays in use while arrays are planned, written and checked: parsed
// files, metadata and connections. Copies share the ledger.
class Budget {
public:
    // Counts until its last copy is gone.
    using Charge = std::shared_ptr<void>;

    [[nodiscard]] Charge charge(int64_t bytes) const {
        *held_ += bytes;
        return {nullptr, [held = held_, bytes](void*) { *held -= bytes; }};
    }

    int64_t held() const { return *held_; }

private:
    std::shared_ptr<std::atomic<int64_t>> held_ = std::make_shared<std::atomic<int64_t>>(0);
};

} // namespace dicer
