// What an unfinished Zarr output keeps in its folder .dicer-progress: the job that it belongs to,
// and which of its shares are done.
#pragma once

#include "core/job/policy.h"

namespace dicer {

inline constexpr int progress_version = 1;

// Null if there is no record. `job` has the hashes `source` and `options`.
Json read_job(const Store& store);
void write_job(const Store& store, Json job, const Policy& policy);
// Where the record cannot be removed: `read_job` then finds none.
void write_no_job(const Store& store);
// Fails unless work for the recorded job may go on as `job`.
void require_same_job(const Store& store, const Json& recorded, const Json& job,
                      const Policy& policy);

std::string share_key(const Share& share, std::string_view state);
// Fails while any share is not done.
void require_all_shares(const Store& store, const Json& recorded);

// For an array with no shards: how many chunk files a share stored, and that none has been lost.
void record_chunks(const Store& store, const Share& share, const std::string& array, int64_t count);
void require_chunks(const Store& store, const std::string& array, int64_t found);

} // namespace dicer
