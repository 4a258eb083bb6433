#pragma once

#include "core/job/policy.h"

namespace dicer {

// An output on its way to its name. What it has written goes with it, unless it is kept.
class Publication {
public:
    virtual ~Publication() = default;

    const WorkingPlace& place() const { return place_; }
    const std::vector<std::string>& notices() const { return notices_; }

    virtual void keep() = 0;
    // After a failure that may pass: keeps what is worth resuming, and returns advice if so.
    virtual std::string keep_for_later() = 0;
    // For a live output that is not all it should be: has `publish` leave the older outputs where
    // they wait, and returns their names.
    virtual std::vector<std::string> spare_older_outputs() { return {}; }
    // For a live output that is not to be: removes it in the end, whatever it has shown.
    virtual void withdraw() {}
    // Gives it its real name or, for a share, records that it is done.
    virtual void publish() = 0;

protected:
    WorkingPlace place_;
    std::vector<std::string> notices_;
};

// It is written as DST.partial, unless it is live, and an older output stays until the new one is
// safely on disk. `job` is as in the progress record.
std::unique_ptr<Publication> local_publication(const Path& destination, const OutputFormat& format,
                                               const Policy& policy, const Json& job);

// Fails if another process has the lock on this file or folder.
File locked_output(const Path& path);
// Whether a folder has any complete chunk or shard.
bool has_finished_files(const Path& root);
// All that an output takes while it is written under this name.
std::vector<Path> working_files(const Path& path, const OutputFormat& format);
void remove_working_files(const Path& path, const OutputFormat& format);
// Publishes a complete output, in place of any that has the name.
void move_output(const Path& path, const Path& destination, const OutputFormat& format, bool syncs);

} // namespace dicer
