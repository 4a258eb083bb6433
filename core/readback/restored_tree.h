#pragma once

#include "core/keep/index.h"
#include "core/system/file.h"

#include <atomic>
#include <functional>
#include <string>
#include <vector>

namespace dicer {

// The folder that a vault is restored into. Nothing in it is replaced, and no link in it is
// followed. A file waits in a hidden folder until it is whole and on the disk; that folder is also
// the sign by which a later run knows of a killed one.
class RestoredTree {
public:
    // Makes the folder if it is absent.
    explicit RestoredTree(Path root);

    // Fails unless the path lies in real folders. Call it first for each name.
    void admit(const std::string& path);
    // Both are false if it is there already.
    bool add_folder(const Listed& folder);
    bool add_link(const Listed& link);

    // These two on any thread. The first fails if something else has the file's name.
    bool has_file(const Listed& file, const std::string& sha256) const;
    Path new_waiting_place() const;

    // Of files that wait, before they get their names.
    void sync(const std::vector<Path>& waiting) const;
    void publish(const Path& waiting, const Listed& listed) const;

    // Gives the folders their times and modes.
    void finish(const std::function<void(const std::string& problem)>& on_problem);

    const Path& stage() const { return stage_; }

private:
    Path root_;
    Path stage_;
    bool goes_on_ = false; // from a killed run
    std::optional<File> lock_;
    std::string admitted_folder_;
    std::vector<Listed> folders_;
    mutable std::atomic<int64_t> waiting_places_ = 0;
};

} // namespace dicer
