// An output in an object store, which has no rename: it is written in place, its root last.
#pragma once

#include "formats/convert.h"
#include "formats/publication.h"

namespace dicer {

// The parts on their way up, and the connections.
inline constexpr int64_t remote_output_bytes = 24 * MiB;

inline std::unique_ptr<Publication> remote_publication(const std::string& url, const Policy&,
                                                       const Json&, std::span<const Step>) {
    fail("{}", url);
}
inline bool is_finished_remotely(const std::string&) { return false; }
inline std::string remote_stamp(const std::string&) { return ""; }

} // namespace dicer
