// Whether an output may be written, and what may be removed for it.
#pragma once

#include "core/dataset/output.h"
#include "core/pipeline/share.h"

namespace dicer {

// How an output comes to be.
struct Policy {
    bool overwrite = false;
    bool resume = false;
    bool live = false;
    bool no_sync = false;
    std::optional<Share> share; // --part
    bool finishes = false;      // --finish

    bool is_shared() const { return share || finishes; }
};

Path partial_name(const Path& destination);

// Fails unless `destination` is absent or, as far as `policy` allows, an output of this format
// that has nothing in common with the sources. The same goes for its working name.
void check_destination(const Path& destination, const OutputFormat& format, const Policy& policy,
                       const std::vector<Description>& sources);

} // namespace dicer
