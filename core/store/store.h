#pragma once

#include "core/array/error.h"
#include "core/system/file.h"

#include <functional>
#include <memory>
#include <vector>

namespace dicer {

class Fetch;

// A server's 401 or 403.
struct Forbidden : SystemError {
    using SystemError::SystemError;
};

// A refusal from a server that also refuses keys which do not exist, so the key may be absent.
struct AbsentOrForbidden : Forbidden {
    using Forbidden::Forbidden;
};

// What the request that opens a remote object brings with it.
struct FirstBytes {
    int64_t size = 64 * KiB;
    bool at_end = false;
};

// An object on its way into a store, where it appears whole or not at all.
class Upload {
public:
    virtual ~Upload() = default;

    // On any thread, in any order. In the end there must be no gaps.
    virtual void write_at(int64_t offset, ConstBytes bytes) = 0;
    virtual void finish() = 0;
};

// An upload that readers can see before it is finished. What they have seen stays where it is.
class GrowingUpload : public Upload {
public:
    // At once, the object becomes what was written so far, with `ending` at `offset` as its last
    // bytes. The offset lies past all writes, and never goes down. For one thread, like the next.
    virtual void show(int64_t offset, ConstBytes ending) = 0;
    // Drops what lies past `size`, before `finish`.
    virtual void cut_to(int64_t size) = 0;
};

// A tree of named byte strings, with keys such as "0/c/1/2". Any thread may use it.
class Store {
public:
    virtual ~Store() = default;

    // Empty if there is no such key; failing to look is an error.
    virtual std::optional<StoredObject> open(const std::string& key) const = 0;
    // Only of a remote store: starts to open it, and `open` uses that for as long as this is held.
    virtual std::shared_ptr<Fetch> open_ahead(const std::string& /*key*/,
                                              FirstBytes /*first*/) const {
        return nullptr;
    }
    virtual bool is_remote() const { return false; }
    virtual bool can_list() const { return true; }
    // The names of the folders directly below `key`, sorted; none if it cannot be listed.
    virtual std::vector<std::string> folders(const std::string& key) const = 0;

    // The bytes of a file that hold an object.
    struct Place {
        std::string file;
        int64_t offset = 0;
        int64_t size = 0;
        bool is_compressed = false; // by the store
    };
    // Empty if there is no such key, or no telling.
    virtual std::optional<Place> place_of(const std::string& key) const;

    // Visits every key. Returns false if the store cannot be listed.
    virtual bool list(const std::function<void(const std::string& key)>& /*visit*/) const {
        return false;
    }
    // Whether a part of an object costs less to read than all of it, and is checked as well.
    virtual bool suits_partial_reads() const { return false; }

    // What to call it in a message.
    virtual std::string name(const std::string& key) const = 0;

    virtual std::unique_ptr<Upload> create(const std::string& key) const {
        fail("{} cannot be written to", name(key));
    }
    // Null if the store's objects cannot grow.
    virtual std::unique_ptr<GrowingUpload> create_growing(const std::string& /*key*/) const {
        return nullptr;
    }
    // Waits until every finished upload can be read.
    virtual void flush() const {}
    // Does nothing if there is no such key.
    virtual void remove(const std::string& key) const { fail("{} cannot be removed", name(key)); }

    void put(const std::string& key, ConstBytes bytes) const;
    // For metadata that need not exist: as `open`, but what may be absent is taken to be.
    std::optional<StoredObject> probe(const std::string& key) const;
    // Of what `probe` finds. Fails if it is longer than `most`.
    std::optional<std::string> text(const std::string& key, int64_t most) const;
};

// With `syncs`, a file is on the disk before it gets its name.
std::shared_ptr<const Store> directory_store(const Path& root, bool syncs = false);
std::shared_ptr<const Store> s3_store(const std::string& url);
// For reading. Its root is the archive's, or the one folder that holds everything.
std::shared_ptr<const Store> zip_store(const Path& path, const Path& spill_folder);
// Of all the files in such an archive, as it spells them.
std::vector<std::string> zip_names(const Path& path);

std::string join_keys(const std::string& parent, const std::string& child);

} // namespace dicer
