// convert --out-dir: many sources in one process.
#pragma once

#include "core/job/conversion.h"

namespace dicer {

struct OutDirRequest {
    ConvertRequest common; // with no source or destination
    std::vector<std::string> sources;
    Path folder;
    bool is_dry_run = false;
};

// Both are told the source's number, on any thread.
struct OutDirSteps {
    // `is_alone` unless others run beside it.
    std::function<void(size_t number, const Conversion& job, bool is_alone)> carry_out;
    std::function<void(size_t number, const std::string& destination, const std::string& message)>
        on_error;
};

// Plans each conversion just before it runs, and goes on past one that fails.
void convert_each(const OutDirRequest& request, const Context& context, const OutDirSteps& steps);

} // namespace dicer
