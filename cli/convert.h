#pragma once

#include "cli/command.h"

namespace dicer {

struct Reporting {
    bool dry_run = false;
    bool json = false;
};

void add_reporting_options(Command& command, Reporting& reporting);

// Runs a planned conversion, or prints its plan, and tells the user how it went.
ExitCode run_and_report(const Conversion& conversion, const Reporting& reporting);

} // namespace dicer
