// Converts or copies one file or set, and hands the result to the journal.
#pragma once

#include "core/archive/archive.h"
#include "core/archive/journal.h"
#include "core/archive/set_finder.h"

namespace dicer {

// What all of a run's tasks share.
struct Storehouse {
    const ArchiveRequest& request;
    Path tree;
    Site& site;
    Journal& journal;
    ArchiveLog& log;
    Progress& progress;
};

enum class TaskOutcome {
    done,
    needs_all_resources, // only if it is not alone
    needs_second_look,   // it was taken for a single image, and is none
    set_fell_apart,      // so its files in other folders are still to be stored
};

// A file that cannot be stored is told to the log. Only the journal's failures are raised.
TaskOutcome carry_out_task(const Storehouse& house, const StoreTask& task, const Context& context,
                           bool is_alone);

} // namespace dicer
