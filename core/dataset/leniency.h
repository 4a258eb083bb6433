// What --lenient does with a source that does not add up.
#pragma once

#include "core/array/error.h"

#include <string>
#include <vector>

namespace dicer {

struct Doubt {
    std::string fault;
    std::string way_round; // completes "--lenient ...", as in "reads them as fill"
    // Completes "not in the output: ...". Empty if every element is still certain.
    std::string assumed;
};

[[noreturn]] inline void refuse(const Doubt& doubt) {
    damaged("{}; --lenient {}", doubt.fault, doubt.way_round);
}

// Fails unless `lenient`. `holder` is a description or a container.
template <class Holder> void tolerate(const Doubt& doubt, bool lenient, Holder& holder) {
    if (!lenient) {
        refuse(doubt);
    }
    holder.notices.push_back(fmt::format("{}; --lenient {}", doubt.fault, doubt.way_round));
    if (!doubt.assumed.empty()) {
        holder.uncertain.push_back(doubt.assumed + ", which --lenient had to assume");
    }
}

} // namespace dicer
