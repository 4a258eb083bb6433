#pragma once

#include "core/store/store.h"

#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

namespace dicer {

// Where a small output is put together, so that it is hashed without being read back, and each of
// its files is written in one go. A single file has the empty key.
class MemoryStore : public Store {
public:
    using Files = std::map<std::string, std::shared_ptr<const std::vector<std::byte>>>;

    std::optional<StoredObject> open(const std::string& key) const override;
    std::vector<std::string> folders(const std::string& /*key*/) const override { return {}; }
    bool can_list() const override { return false; }
    bool suits_partial_reads() const override { return true; }
    std::string name(const std::string& key) const override { return key; }
    std::unique_ptr<Upload> create(const std::string& key) const override;
    void remove(const std::string& key) const override;

    // Once nothing writes any more.
    const Files& files() const { return files_; }

private:
    class MemoryUpload;

    mutable std::mutex mutex_;
    mutable Files files_;
};

} // namespace dicer
