#include "core/array/text.h"
#include "core/store/files.h"
#include "core/store/remote_object.h"
#include "core/store/s3_bucket.h"
#include "core/system/background.h"
#include "core/system/interrupt.h"
#include "core/system/once.h"

#include <algorithm>
#include <atomic>
#include <set>

namespace dicer {
namespace {

// A part waits in a temporary file, since a stream has any number of shards open.
constexpr int64_t s3_part_bytes = 16 * MiB;
constexpr int64_t most_s3_parts = 10000;

// Small requests mostly wait for the server, and large ones for the line.
struct Senders {
    static constexpr int64_t most_small_bytes = 2 * MiB;

    Background small{48};
    Background large{8};

    Background& of(int64_t bytes) { return bytes <= most_small_bytes ? small : large; }
};

StoredObject file_body(const std::shared_ptr<const File>& file, int64_t size) {
    return {size, [file](int64_t offset, Bytes out) { file->read_at(offset, out); }};
}

// An upload in parts, which is aborted unless it completes.
class Multipart {
public:
    Multipart(Bucket& bucket, std::string key)
        : bucket_(bucket), key_(std::move(key)), id_(bucket.begin_upload(key_)) {}
    Multipart(const Multipart&) = delete;
    Multipart& operator=(const Multipart&) = delete;
    ~Multipart() { abort(false); }

    void put(int64_t number, const StoredObject& body) {
        std::string tag = bucket_.put_part(key_, id_, number + 1, body);
        std::unique_lock lock(mutex_);
        tags_.resize(std::max<size_t>(tags_.size(), number + 1));
        tags_[number] = std::move(tag);
        stored_ += body.size;
        complete_if_whole(lock);
    }

    void set_size(int64_t size) {
        std::unique_lock lock(mutex_);
        size_ = size;
        complete_if_whole(lock);
    }

private:
    void complete_if_whole(std::unique_lock<std::mutex>& lock) {
        if (stored_ == size_) {
            lock.unlock();
            bucket_.complete_upload(key_, id_, tags_, stored_);
            is_over_ = true;
        }
    }

    void abort(bool hurries) {
        if (!is_over_.exchange(true)) {
            bucket_.abort_upload(key_, id_, hurries);
        }
    }

    Bucket& bucket_;
    std::string key_;
    std::string id_;
    std::mutex mutex_;
    std::vector<std::string> tags_;
    int64_t stored_ = 0;
    std::optional<int64_t> size_;
    std::atomic<bool> is_over_ = false;
    OnInterrupt on_interrupt_{[this] {
        abort(true);
        return std::string();
    }};
};

class S3Upload : public Upload {
public:
    S3Upload(Bucket& bucket, std::string key, Senders& senders)
        : bucket_(bucket), key_(std::move(key)), senders_(senders),
          multipart_(made_on_demand(
              [&bucket, key = key_] { return std::make_shared<Multipart>(bucket, key); })) {}

    void write_at(int64_t offset, ConstBytes bytes) override {
        while (!bytes.empty()) {
            const int64_t number = offset / s3_part_bytes;
            const int64_t size =
                std::min(std::ssize(bytes), s3_part_bytes - offset % s3_part_bytes);
            const auto file = file_of(number);
            file->write_at(offset % s3_part_bytes, bytes.first(size));
            if (fills_part(number, size)) {
                send_part(number, file_body(file, s3_part_bytes));
            }
            offset += size;
            bytes = bytes.subspan(size);
        }
    }

    void finish() override {
        const int64_t last = size_ / s3_part_bytes;
        const StoredObject rest = file_body(file_of(last), size_ % s3_part_bytes);
        if (last == 0) {
            senders_.of(rest.size).add(
                [&bucket = bucket_, key = key_, rest] { bucket.put(key, rest); });
            return;
        }
        if (rest.size > 0) {
            send_part(last, rest);
        }
        senders_.large.add([multipart = multipart_, size = size_] { multipart()->set_size(size); });
    }

private:
    struct Part {
        std::shared_ptr<const File> file;
        int64_t filled = 0;
    };

    std::shared_ptr<const File> file_of(int64_t number) {
        if (number >= most_s3_parts) {
            fail("{} is past the limit of {} for a shard on S3; give a smaller --shard",
                 bucket_.url_of(key_), size_text(most_s3_parts * s3_part_bytes));
        }
        const std::scoped_lock lock(mutex_);
        auto& file = parts_[number].file;
        return file = file ? file
                           : std::make_shared<const File>(
                                 File::temporary(std::filesystem::temp_directory_path()));
    }

    bool fills_part(int64_t number, int64_t size) {
        const std::scoped_lock lock(mutex_);
        size_ += size;
        return (parts_[number].filled += size) == s3_part_bytes && parts_.erase(number) > 0;
    }

    void send_part(int64_t number, const StoredObject& body) {
        senders_.large.add(
            [multipart = multipart_, number, body] { multipart()->put(number, body); });
    }

    Bucket& bucket_;
    std::string key_;
    Senders& senders_;
    std::function<const std::shared_ptr<Multipart>&()> multipart_;
    std::mutex mutex_;
    std::map<int64_t, Part> parts_;
    int64_t size_ = 0;
};

class S3Store : public Store {
public:
    explicit S3Store(const std::pair<Bucket&, std::string>& place)
        : bucket_(place.first), root_(place.second),
          opener_(bucket_.url_of(join_keys(root_, no_such_key))) {}

    std::optional<StoredObject> open(const std::string& key) const override {
        return opener_.open(name(key), Reliance::while_open);
    }

    std::shared_ptr<Fetch> open_ahead(const std::string& key, FirstBytes first) const override {
        return open_remote_ahead(name(key), first);
    }

    bool is_remote() const override { return true; }

    bool can_list() const override {
        if (listing_ == Listing::untried) {
            folders("");
        }
        return listing_ == Listing::allowed;
    }

    std::vector<std::string> folders(const std::string& key) const override {
        std::vector<std::string> names;
        try_listing([&] {
            for (const FolderEntry& entry : entries_in(name(key))) {
                if (entry.is_folder) {
                    names.push_back(entry.name);
                }
            }
        });
        std::ranges::sort(names, naturally_before);
        return names;
    }

    bool list(const std::function<void(const std::string& key)>& visit) const override {
        if (!can_list()) {
            return false;
        }
        return all_files_in(name(""), [&](const Path& key) {
            visit(key);
            return true;
        });
    }

    std::string name(const std::string& key) const override {
        return bucket_.url_of(join_keys(root_, key));
    }

    std::unique_ptr<Upload> create(const std::string& key) const override {
        return std::make_unique<S3Upload>(bucket_, join_keys(root_, key), senders_);
    }

    void flush() const override {
        senders_.small.wait();
        senders_.large.wait();
    }

    void remove(const std::string& key) const override {
        senders_.small.add([this, key] { bucket_.remove(join_keys(root_, key)); });
    }

private:
    enum class Listing { untried, allowed, forbidden };

    // A reader may have no right to list. One who had it a moment ago must not miss a folder.
    void try_listing(const std::function<void()>& step) const {
        if (listing_ == Listing::forbidden) {
            return;
        }
        try {
            step();
            listing_ = Listing::allowed;
        } catch (const Forbidden&) {
            if (listing_ == Listing::allowed) {
                throw;
            }
            listing_ = Listing::forbidden;
        }
    }

    Bucket& bucket_;
    std::string root_;
    StoreOpener opener_;
    mutable std::atomic<Listing> listing_ = Listing::untried;
    mutable Senders senders_;
};

} // namespace

std::shared_ptr<const Store> s3_store(const std::string& url) {
    return std::make_shared<S3Store>(locate_in_s3(url));
}

} // namespace dicer
