// Tells whether work that is found on disk belongs to this conversion.
#pragma once

#include "core/job/conversion.h"

namespace dicer {

// Hashes of the source's files and of the options, which a run that resumes must match.
Json job_identity(const Conversion& job);

// For --resume: whether the output holds these arrays already. Fails if it holds something else.
bool is_done(const Conversion& job, const Destination& destination, const PlannedOutput& planned);

} // namespace dicer
