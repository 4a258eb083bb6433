#pragma once

#include "core/system/file.h"

#include <functional>
#include <memory>

namespace dicer {

struct StoredObject {
    int64_t size = 0;
    std::function<void(int64_t offset, Bytes out)> read_at;
};

// A tree of named byte strings, with keys such as "0/c/1/2". Any thread may use it.
class Store {
public:
    virtual ~Store() = default;

    // Empty if there is no such key; failing to look is an error.
    virtual std::optional<StoredObject> open(const std::string& key) const = 0;
    // The names of the folders directly below `key`, sorted.
    virtual std::vector<std::string> folders(const std::string& key) const = 0;
    // What to call it in a message.
    virtual std::string name(const std::string& key) const = 0;
};

std::shared_ptr<const Store> directory_store(const Path& root);

std::string join_keys(const std::string& parent, const std::string& child);

} // namespace dicer
