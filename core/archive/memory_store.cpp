#include "core/archive/memory_store.h"

#include <algorithm>
#include <cstring>

namespace dicer {

class MemoryStore::MemoryUpload : public Upload {
public:
    MemoryUpload(const MemoryStore& store, std::string key) : store_(store), key_(std::move(key)) {}

    void write_at(int64_t offset, ConstBytes bytes) override {
        const std::scoped_lock lock(store_.mutex_);
        if (offset == std::ssize(bytes_)) {
            bytes_.insert(bytes_.end(), bytes.begin(), bytes.end());
        } else if (!bytes.empty()) {
            bytes_.resize(std::max(bytes_.size(), offset + bytes.size()));
            std::memcpy(&bytes_[offset], bytes.data(), bytes.size());
        }
    }

    void finish() override {
        const std::scoped_lock lock(store_.mutex_);
        store_.files_[key_] = std::make_shared<const std::vector<std::byte>>(std::move(bytes_));
    }

private:
    const MemoryStore& store_;
    std::string key_;
    std::vector<std::byte> bytes_;
};

std::optional<StoredObject> MemoryStore::open(const std::string& key) const {
    const std::scoped_lock lock(mutex_);
    const auto found = files_.find(key);
    if (found == files_.end()) {
        return std::nullopt;
    }
    return StoredObject{.size = std::ssize(*found->second),
                        .read_at = [key, bytes = found->second](int64_t offset, Bytes out) {
                            if (offset + out.size() > bytes->size()) {
                                damaged("{} is truncated", key);
                            }
                            std::copy_n(bytes->begin() + offset, out.size(), out.data());
                        }};
}

std::unique_ptr<Upload> MemoryStore::create(const std::string& key) const {
    return std::make_unique<MemoryUpload>(*this, key);
}

void MemoryStore::remove(const std::string& key) const {
    const std::scoped_lock lock(mutex_);
    files_.erase(key);
}

} // namespace dicer
