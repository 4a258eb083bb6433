// An output on S3, which has no rename and no locks: it is written in place, its root last. One
// that replaces another is built out of sight, and copied over it in the end.
#pragma once

#include "core/job/publication.h"

namespace dicer {

// As `check_destination`.
void check_remote_destination(const std::string& url, const OutputFormat& format,
                              const Policy& policy, const std::vector<Description>& sources);
bool is_finished_remotely(const std::string& url, const OutputFormat& format);

std::unique_ptr<Publication> remote_publication(const std::string& url, const OutputFormat& format,
                                                const Policy& policy, const Json& job);

} // namespace dicer
