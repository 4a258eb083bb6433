// Where a vault is, on a disk or on S3, and how things get their names there.
#pragma once

#include "core/archive/memory_store.h"
#include "core/pipeline/share.h"
#include "core/store/files.h"

#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

namespace dicer {

// A copy or an output on its way to its name.
struct Staged {
    std::string target;                      // in the vault
    Path path;                               // where it is written
    std::shared_ptr<const MemoryStore> held; // in place of that
    int64_t files = 1;
};

// Making one changes nothing. Any thread may stage and discard.
class Site {
public:
    virtual ~Site() = default;

    const std::string& name() const { return name_; }
    // What is put into it is on the disk once it has its name, unless syncing is off.
    const Store& store() const { return *store_; }
    bool is_remote() const { return is_url(name_); }
    // None if the folder is absent.
    virtual std::vector<FolderEntry> entries(const std::string& folder) const = 0;
    // Whether a copy or an output has this name.
    virtual bool has(const std::string& stored) const = 0;

    // Keeps other runs out, but for other shares.
    virtual void lock(const std::optional<Share>& share) = 0;
    // Before anything is written. Clears what an earlier run under this tag left staged.
    virtual void begin_work(const std::string& tag) = 0;
    // A bucket may forbid it.
    virtual bool may_remove() const { return true; }
    // Removes the work folder, or else marks it as finished.
    virtual void end_work() = 0;
    // For temporary files.
    virtual Path spill_folder() const = 0;

    // A place to write something large: a name of its own or, where there is no rename, the target.
    virtual Staged place_for(const std::string& target) = 0;
    virtual Staged stage(const std::string& target, std::shared_ptr<const MemoryStore> files) = 0;
    virtual void discard(const Staged& staged) const = 0;
    // Removes what was written in place and never finished.
    virtual void remove_remains(const std::string& target) const = 0;

    // Waits until they are on the disk.
    virtual void secure(std::span<const Staged> staged) const = 0;
    // Gives each its name, unless something has that, and makes the folders. Returns which got
    // theirs.
    virtual std::vector<bool> publish(std::span<const Staged> staged,
                                      const std::vector<std::string>& folders) const = 0;
    // Only for the vault's own files.
    virtual void replace(const Staged& staged) const = 0;

protected:
    std::string name_;
    std::shared_ptr<const Store> store_;
};

std::unique_ptr<Site> local_site(const Path& folder, bool syncs);
std::unique_ptr<Site> remote_site(const std::string& url);

// One file, written from its start to its end.
class StagedFile {
public:
    explicit StagedFile(const Path& path)
        : folder_(store_at(path.parent_path())), upload_(folder_->create(path.filename())) {}

    void append(ConstBytes bytes) {
        upload_->write_at(size_, bytes);
        size_ += std::ssize(bytes);
    }
    void finish() {
        upload_->finish();
        folder_->flush();
    }

private:
    std::shared_ptr<const Store> folder_;
    std::unique_ptr<Upload> upload_;
    int64_t size_ = 0;
};

} // namespace dicer
