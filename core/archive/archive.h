// The `archive` command: stores in a vault what is new or changed in a tree.
#pragma once

#include "core/archive/archive_log.h"
#include "core/job/conversion.h"

#include <string>
#include <vector>

namespace dicer {

struct ArchiveRequest {
    Path source;
    std::string destination;
    // What each conversion starts from. Its format is the one to try first.
    ConvertRequest common;
    const OutputFormat* plain_format = nullptr; // for what that cannot hold
    std::vector<std::string> series;
    bool is_dry_run = false;
};

// What goes wrong with one file is told to the log. Anything else is an error.
void run_archive(const ArchiveRequest& request, const Context& context, ArchiveLog& log,
                 Progress& progress);

} // namespace dicer
