// Hashes of what a vault stores.
#pragma once

#include "core/keep/sha256.h"
#include "core/store/store.h"
#include "core/vault/vault_entry.h"

#include <array>
#include <functional>
#include <string>

namespace dicer {

// Hands on all its bytes in order, a MiB or so at a time.
void read_through(const StoredObject& object, const std::function<void(ConstBytes)>& take);
std::string sha256_of(const StoredObject& object);

// Takes an output's files in any order. For one thread.
class DigestMaker {
public:
    void add(const std::string& key, const StoredObject& file);
    void add(const DigestMaker& more);

    StoredDigest digest() const;

private:
    std::array<std::byte, 32> sum_{};
    int64_t files_ = 0;
    int64_t bytes_ = 0;
};

// What a desktop leaves in any folder that it is shown, or that it copies to another kind of disk.
bool is_vault_litter(const Path& path);

// Reads every file of an output but for litter, whose root is the store's. It counts none if the
// output is absent.
StoredDigest digest_of(const Store& output, int threads);

} // namespace dicer
