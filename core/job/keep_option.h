// The steps that --keep adds to a conversion.
#pragma once

#include "core/job/conversion.h"
#include "core/keep/keeping.h"
#include "core/keep/rest_check.h"

namespace dicer {

// Whether a conversion of this source could have had --keep.
bool could_keep(const SourceRequest& source);
// Fails if the output cannot hold a rest, or an option would keep it from rebuilding the source.
void check_keep(const ConvertRequest& request, const FormatTable& formats);
// Lists the source's files, and charges the budget.
void plan_keep(Conversion& job);

// Finds where the arrays' elements lie, and starts to store all else.
std::unique_ptr<Keeping> begin_keeping(const Conversion& job, const WorkingPlace& place);

Original original_of(const Conversion& job);
// For `verify`.
Original original_of(const SourceArrays& sources, const SourceRequest& request,
                     const Context& context);

// Whether a finished output has the rest that the job would give it.
bool has_wanted_rest(const Conversion& job, const Container& output);
// What its record says.
WayBack recorded_way_back(const Conversion& job, const std::string& output);

} // namespace dicer
