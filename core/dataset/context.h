#pragma once

#include "core/dataset/format.h"
#include "core/system/budget.h"

namespace dicer {

// What travels with one command, or with one of the conversions that it runs side by side.
struct Context {
    using Tell = std::function<void(const std::vector<std::string>& lines)>;

    const FormatTable* formats = nullptr;
    Resources resources;
    Budget budget;
    Tell on_notices = [](const auto&) {};
    Tell on_table = [](const auto&) {}; // which explains the error that follows

    // With what the budget holds counted as in use.
    Resources resources_left() const {
        Resources left = resources;
        left.held += budget.held();
        return left;
    }
};

} // namespace dicer
