#include "core/store/remote_object.h"

#include "core/store/chain_guess.h"
#include "core/store/remote_ranges.h"
#include "core/store/s3_bucket.h"
#include "core/system/far_object.h"
#include "core/system/once.h"

#include <algorithm>
#include <atomic>
#include <deque>
#include <list>
#include <map>
#include <mutex>
#include <unordered_map>

namespace dicer {
namespace {

// Headers are read in many small pieces, which come from pages. Those grow while they follow each
// other.
constexpr int64_t least_page_bytes = 16 * KiB;
constexpr int64_t most_page_bytes = 512 * KiB;
constexpr int64_t kept_page_bytes = 4 * MiB;
constexpr int64_t kept_guess_bytes = 2 * ChainGuess::most_bytes_ahead;
// A long read that nobody has announced is cut into requests that run side by side.
constexpr int64_t least_direct_bytes = 512 * KiB;
constexpr int64_t most_direct_requests = 16;
constexpr size_t most_recent_objects = 32;

// A range of an object, in memory of its own.
class Stretch : public Fetch {
public:
    Stretch(const std::string& url, const ObjectVersion& version, int64_t offset, int64_t size,
            Urgency urgency)
        : offset_(offset), bytes_(buffer_.reserve(size).first(size)),
          request_(std::in_place, url, version, offset, bytes_, urgency) {}

    // A copy of a part of another.
    Stretch(Stretch& whole, int64_t offset, int64_t size)
        : offset_(offset), bytes_(buffer_.reserve(size).first(size)) {
        whole.read_at(offset, bytes_);
    }

    int64_t bytes() const override { return std::ssize(bytes_); }
    bool was_read() const override { return was_read_; }
    int64_t end() const { return offset_ + bytes(); }

    void read_at(int64_t offset, Bytes out) {
        wait_();
        copy_bytes(bytes_.subspan(offset - offset_, out.size()), out);
        if (offset + std::ssize(out) == end()) {
            was_read_ = true;
        }
    }

    bool is_page = false; // no scout has named it
    bool is_guess = false;

private:
    int64_t offset_;
    Buffer buffer_;
    Bytes bytes_;
    std::optional<RangeRequest> request_;
    std::function<bool()> wait_ = made_on_demand([this] {
        if (request_) {
            request_->wait();
        }
        return true;
    });
    std::atomic<bool> was_read_ = false;
};

// Holds the latest stretches, up to a number of bytes.
class LatestStretches {
public:
    explicit LatestStretches(int64_t most_bytes) : room_(most_bytes) {}

    void add(std::shared_ptr<Stretch> stretch) {
        room_ -= stretch->bytes();
        stretches_.push_back(std::move(stretch));
        for (; room_ < 0; stretches_.pop_front()) {
            room_ += stretches_.front()->bytes();
        }
    }

private:
    int64_t room_;
    std::deque<std::shared_ptr<Stretch>> stretches_;
};

// Erases what has expired, whenever the map has doubled.
template <class Map> void sweep_expired(Map& map, size_t& swept_size) {
    if (map.size() > 2 * swept_size + 64) {
        std::erase_if(map, [](const auto& entry) { return entry.second.expired(); });
        swept_size = map.size();
    }
}

class RemoteObject;

// What the process remembers of remote objects.
class RemoteMemory {
public:
    // It is never destroyed, as it may hold requests that are under way.
    static RemoteMemory& instance() {
        static auto* memory = new RemoteMemory;
        return *memory;
    }

    std::shared_ptr<RemoteObject> find_or_open(const std::string& url, FirstBytes first,
                                               Urgency urgency);

    void keep_recent(const std::string& url, const std::shared_ptr<RemoteObject>& object) {
        const std::scoped_lock lock(mutex_);
        std::erase_if(recent_, [&](const auto& entry) { return entry.first == url; });
        recent_.emplace_front(url, object);
        recent_.resize(std::min(recent_.size(), most_recent_objects));
    }

    void keep_page(std::shared_ptr<Stretch> page) {
        const std::scoped_lock lock(mutex_);
        LatestStretches& kept = page->is_guess ? guesses_ : pages_;
        kept.add(std::move(page));
    }

    // Fails if it was another one when it was pinned. `version` is null if it is absent now.
    void check_version(const std::string& url, const ObjectVersion* version, bool pins) {
        const std::hash<std::string> hash;
        const size_t seen =
            version == nullptr ? 0 : hash(fmt::format("{} {}", version->size, version->tag));
        const std::scoped_lock lock(mutex_);
        const auto pinned = pinned_.find(hash(url));
        if (pinned != pinned_.end() && pinned->second != seen) {
            fail_as_changed(url);
        }
        if (pins && version != nullptr) {
            pinned_[hash(url)] = seen;
        }
    }

    bool is_pinned(const std::string& url) {
        const std::scoped_lock lock(mutex_);
        return pinned_.contains(std::hash<std::string>()(url));
    }

    void forget(const std::string& url) {
        const std::scoped_lock lock(mutex_);
        open_.erase(url);
        pinned_.erase(std::hash<std::string>()(url));
        std::erase_if(recent_, [&](const auto& entry) { return entry.first == url; });
    }

private:
    std::mutex mutex_;
    std::unordered_map<std::string, std::weak_ptr<RemoteObject>> open_;
    size_t swept_size_ = 0;
    std::deque<std::pair<std::string, std::shared_ptr<RemoteObject>>> recent_;
    LatestStretches pages_{kept_page_bytes};
    LatestStretches guesses_{kept_guess_bytes};
    std::unordered_map<size_t, size_t> pinned_; // hashes of URLs and of their versions
};

// It is also the fetch of its own first bytes.
class RemoteObject : public FarObject, public Fetch {
public:
    RemoteObject(const std::string& url, FirstBytes first, Urgency urgency)
        : url_(url), first_bytes_(first.size), opening_(url, first, urgency) {}

    // Waits for the server. Empty if there is no such object; the rest is for one that exists.
    const std::optional<OpenedBytes>& opened() const { return opened_(); }

    int64_t bytes() const override { return first_bytes_; }
    bool was_read() const override { return was_read_; }

    void read_at(int64_t offset, Bytes out) {
        const OpenedBytes& first = *opened();
        const int64_t end = offset + std::ssize(out);
        if (offset < 0 || end > first.version.size) {
            damaged("it is truncated: it has {} bytes and should have at least {}",
                    first.version.size, end);
        }
        if (first.copy) {
            first.copy->read_at(offset, out);
        } else {
            read_parts(offset, out);
        }
        if (end == first.version.size) {
            was_read_ = true;
        }
    }

    std::vector<std::shared_ptr<Fetch>> fetch_ahead(int64_t offset, int64_t size) override {
        std::vector<std::shared_ptr<Fetch>> fetches;
        const OpenedBytes& first = *opened();
        const int64_t end = first.copy ? 0 : std::min(offset + size, first.version.size);
        const std::scoped_lock lock(mutex_);
        while (offset < end) {
            Part part = part_at(offset);
            if (!part.stretch && !part.is_first) {
                part.end = std::min(part.end, end);
                part.stretch = add_stretch(offset, part.end, Urgency::ahead);
            }
            if (part.stretch) {
                fetches.push_back(part.stretch);
            }
            offset = part.end;
        }
        return fetches;
    }

private:
    // Bytes that are all among the first, all in one stretch, or all not yet asked for.
    struct Part {
        int64_t end = 0;
        bool is_first = false;
        std::shared_ptr<Stretch> stretch;
    };

    std::optional<OpenedBytes> wait_for_opening() {
        RemoteMemory& memory = RemoteMemory::instance();
        try {
            std::optional<OpenedBytes> found = opening_.wait();
            memory.check_version(url_, found ? &found->version : nullptr, false);
            return found;
        } catch (const AbsentOrForbidden& refusal) {
            if (memory.is_pinned(url_)) { // so it is not absent
                throw Forbidden(refusal.what());
            }
            throw;
        }
    }

    // Under the lock.
    Part part_at(int64_t offset) {
        const OpenedBytes& first = *opened();
        const int64_t first_end = first.offset + std::ssize(first.bytes);
        if (offset >= first.offset && offset < first_end) {
            return {.end = first_end, .is_first = true};
        }
        const int64_t end = offset < first.offset ? first.offset : first.version.size;
        // They are listed by their ends, and those that are still held do not overlap.
        for (auto next = stretches_.upper_bound(offset); next != stretches_.end();
             next = stretches_.erase(next)) {
            if (const auto stretch = next->second.lock()) {
                const int64_t start = stretch->end() - stretch->bytes();
                if (start <= offset) {
                    return {.end = stretch->end(), .stretch = stretch};
                }
                return {.end = std::min(end, start)};
            }
        }
        return {.end = end};
    }

    // Under the lock.
    std::shared_ptr<Stretch> add_stretch(int64_t offset, int64_t end, Urgency urgency) {
        auto stretch =
            std::make_shared<Stretch>(url_, opened()->version, offset, end - offset, urgency);
        sweep_expired(stretches_, swept_size_);
        stretches_[end] = stretch;
        return stretch;
    }

    // Under the lock.
    std::shared_ptr<Stretch> add_page(int64_t offset, int64_t end, Urgency urgency) {
        auto page = add_stretch(offset, end, urgency);
        page->is_page = true;
        page->is_guess = urgency == Urgency::ahead;
        RemoteMemory::instance().keep_page(page);
        return page;
    }

    // Under the lock.
    void add_guess(ChainGuess::Span guess) {
        const int64_t end = std::min(guess.end, opened()->version.size);
        for (int64_t offset = guess.offset; offset < end;) {
            const Part part = part_at(offset);
            if (!part.stretch && !part.is_first) {
                add_page(offset, std::min(part.end, end), Urgency::ahead);
            }
            offset = part.end;
        }
    }

    // Headers are read again, so the page that a wide guess has found must outlast the guesses.
    void keep_found_page(const std::shared_ptr<Stretch>& guess, int64_t offset) {
        const auto page = std::make_shared<Stretch>(
            *guess, offset, std::min(least_page_bytes, guess->end() - offset));
        page->is_page = true;
        const std::scoped_lock lock(mutex_);
        if (part_at(offset).stretch == guess) {
            stretches_.erase(guess->end());
            stretches_[page->end()] = page;
            RemoteMemory::instance().keep_page(page);
        }
    }

    Part part_for_reading(int64_t offset, bool is_small) {
        const std::scoped_lock lock(mutex_);
        Part part = part_at(offset);
        const bool is_missing = !part.stretch && !part.is_first;
        if (is_small && is_missing) {
            const bool follows = offset >= page_end_ && offset - page_end_ < least_page_bytes;
            page_bytes_ = follows ? std::min(2 * page_bytes_, most_page_bytes) : least_page_bytes;
            page_end_ = part.end = std::min(part.end, offset + page_bytes_);
            part.stretch = add_page(offset, part.end, Urgency::now);
        }
        if (is_small && part.stretch && part.stretch->is_page) {
            for (const ChainGuess::Span& guess : chain_.after_read(offset, !is_missing)) {
                add_guess(guess);
            }
        }
        return part;
    }

    void read_parts(int64_t offset, Bytes out) {
        const OpenedBytes& first = *opened();
        const bool is_small = std::ssize(out) < least_page_bytes;
        const int64_t most_direct =
            std::max(least_direct_bytes, ceil_div(std::ssize(out), most_direct_requests));
        std::list<RangeRequest> direct;
        while (!out.empty()) {
            const Part part = part_for_reading(offset, is_small);
            Bytes own = out.first(std::min(std::ssize(out), part.end - offset));
            if (part.is_first) {
                copy_bytes(first.bytes.subspan(offset - first.offset, own.size()), own);
            } else if (part.stretch) {
                part.stretch->read_at(offset, own);
                if (is_small && part.stretch->is_guess) {
                    keep_found_page(part.stretch, offset);
                }
            } else {
                own = own.first(std::min(std::ssize(own), most_direct));
                direct.emplace_back(url_, first.version, offset, own, Urgency::now);
            }
            if (!part.is_first && !is_pinned_.exchange(true)) {
                RemoteMemory::instance().check_version(url_, &first.version, true);
            }
            offset += std::ssize(own);
            out = out.subspan(own.size());
        }
        std::ranges::for_each(direct, &RangeRequest::wait);
    }

    std::string url_;
    int64_t first_bytes_;
    OpeningRequest opening_;
    std::function<const std::optional<OpenedBytes>&()> opened_ =
        made_on_demand([this] { return wait_for_opening(); });
    std::atomic<bool> was_read_ = false;
    std::atomic<bool> is_pinned_ = false; // once a second range of it is read

    std::mutex mutex_;
    std::map<int64_t, std::weak_ptr<Stretch>> stretches_;
    size_t swept_size_ = 0;
    int64_t page_bytes_ = least_page_bytes;
    int64_t page_end_ = 0;
    ChainGuess chain_;
};

std::shared_ptr<RemoteObject> RemoteMemory::find_or_open(const std::string& url, FirstBytes first,
                                                         Urgency urgency) {
    const std::scoped_lock lock(mutex_);
    sweep_expired(open_, swept_size_);
    std::weak_ptr<RemoteObject>& known = open_[url];
    auto object = known.lock();
    if (!object) {
        known = object = std::make_shared<RemoteObject>(url, first, urgency);
    }
    return object;
}

// Each key of a bucket has one name.
std::string usual_spelling(const std::string& url) {
    if (!is_s3(url)) {
        return url;
    }
    const auto [bucket, key] = locate_in_s3(url);
    return bucket.url_of(key);
}

} // namespace

std::optional<StoredObject> open_remote(const std::string& url, Reliance reliance) {
    RemoteMemory& memory = RemoteMemory::instance();
    const std::string name = usual_spelling(url);
    const auto object = memory.find_or_open(name, {}, Urgency::now);
    // What is absent from a bucket may be an output that another process is about to write.
    if (reliance != Reliance::while_open && (!is_s3(name) || object->opened())) {
        memory.keep_recent(name, object);
    }
    if (!object->opened()) {
        return std::nullopt;
    }
    const ObjectVersion& version = object->opened()->version;
    if (reliance == Reliance::for_good) {
        memory.check_version(name, &version, true);
    }
    return StoredObject{.size = version.size,
                        .read_at = [object](int64_t at, Bytes out) { object->read_at(at, out); },
                        .version = version.tag,
                        .far = object};
}

StoreOpener::StoreOpener(const std::string& absent_url)
    : tells_absence_(made_on_demand([absent_url] {
          try {
              return !open_remote(absent_url, Reliance::recent);
          } catch (const Forbidden&) {
              return false;
          }
      })) {}

std::optional<StoredObject> StoreOpener::open(const std::string& url, Reliance reliance) const {
    try {
        return open_remote(url, reliance);
    } catch (const AbsentOrForbidden& refusal) {
        if (tells_absence_()) {
            throw Forbidden(refusal.what());
        }
        throw;
    }
}

std::shared_ptr<Fetch> open_remote_ahead(const std::string& url, FirstBytes first) {
    return RemoteMemory::instance().find_or_open(usual_spelling(url), first, Urgency::ahead);
}

void forget_remote(const std::string& url) { RemoteMemory::instance().forget(usual_spelling(url)); }

} // namespace dicer
