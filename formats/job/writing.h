// The steps that every way of running a conversion shares.
#pragma once

#include "formats/job/convert.h"
#include "formats/job/publication.h"

namespace dicer {

// Hashes of the source's files and of the options, which a run that resumes must match.
Json job_identity(const Conversion& job);

// For --resume: whether `name` holds these arrays already. Fails if it holds something else.
bool is_done(const Conversion& job, const std::string& name, std::span<const Step> steps);

std::unique_ptr<Publication> begin_publication(const Conversion& job, const std::string& name,
                                               const Json& identity, const Observer& observer);

// Runs `write`. If the disk or the network fails, the outputs keep what is worth resuming.
void keeping_progress(std::span<const std::unique_ptr<Publication>> publications,
                      const std::function<void()>& write);

void add_run(ConvertResult& result, const RunResult& run);
// An empty or overlong stream is an error; one that broke off is only a problem.
std::string stream_problem(const Step& step, int64_t frames);

// Not if it failed its check, nor over an older output if its stream broke off.
void publish_if_sound(Publication& publication, const std::string& name, ConvertResult& result);

// Reads one array back: against its source or, for a stream, its digest.
void verify_step(const Conversion& job, const Step& step, const std::string& name,
                 const ArrayInfo& written, const std::optional<StreamDigest>& digest,
                 const Observer& observer, ConvertResult& result);

} // namespace dicer
