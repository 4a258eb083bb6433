// One walk through the tree that stores what is new or changed.
#pragma once

#include "core/archive/storing.h"

#include <span>

namespace dicer {

struct PassSettings {
    const WalkSettings& walk;
    std::span<const SeriesRule> rules;
    std::optional<Share> share;
    // Only the first lets a set claim files in other folders, or takes a file for single on trust.
    bool is_first = true;
};

// Returns whether it has left files to a second pass.
bool run_archive_pass(const Storehouse& house, const PassSettings& settings,
                      const RecordedNames& recorded, const Context& context);

} // namespace dicer
