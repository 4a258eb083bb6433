// Tells whether work that is found on disk belongs to this conversion.
#pragma once

#include "core/job/conversion.h"

namespace dicer {

// Hashes of the source's files and of the options, which a run that resumes must match.
Json job_identity(const Conversion& job);

// The same and the very files, as one text for the mark of a finished output. It is empty where no
// --resume is in sight and looking at every file of the source would be a new cost.
std::string job_stamp(const Conversion& job);
std::string stamp_for(const Destination& destination, const std::string& job_stamp);

// For --resume: whether the output holds these arrays already. Fails if it holds something else.
bool is_done(const Conversion& job, const Destination& destination, const PlannedOutput& planned);

} // namespace dicer
