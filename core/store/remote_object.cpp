#include "core/array/text.h"
#include "core/store/http.h"

#include <algorithm>
#include <deque>
#include <mutex>

namespace dicer {
namespace {

// Headers are read in many small pieces, which come from the last few pages.
constexpr int64_t remote_page_bytes = 64 * KiB;
constexpr size_t most_remote_pages = 4;

class RemoteObject {
public:
    explicit RemoteObject(SendRequest send) : send_(std::move(send)) {}

    // Fetching the first page tells the size, and is all that a small object takes.
    bool open() {
        std::string page;
        HttpRequest request = request_for(0, remote_page_bytes);
        request.receive = [&](long status, int64_t offset, ConstBytes bytes) {
            if (status == 200) { // a server that knows no ranges sends it all
                copy_ = copy_ ? std::move(copy_)
                              : File::temporary(std::filesystem::temp_directory_path());
                copy_->write_at(offset, bytes);
            } else if (offset < remote_page_bytes) {
                page.resize(static_cast<size_t>(offset));
                page.append(reinterpret_cast<const char*>(bytes.data()), bytes.size());
            }
        };
        HttpResponse response = send_(request);
        if ((response.status == 404 || response.status == 410) &&
            response.body.find("NoSuchBucket") == std::string::npos) {
            return false;
        }
        version_ = response.headers["etag"];
        if (response.status == 200 || response.status == 416) { // an empty object has no range
            size_ = copy_ ? copy_->size() : 0;
            return true;
        }
        const auto size = to_number<int64_t>(split(response.headers["content-range"], '/').back());
        if (response.status != 206 || !size ||
            std::ssize(page) != std::min(*size, remote_page_bytes)) {
            fail_on_response(request, response);
        }
        size_ = *size;
        pages_.emplace_back(0, std::move(page));
        return true;
    }

    int64_t size() const { return size_; }
    const std::string& version() const { return version_; }

    void read_at(int64_t offset, Bytes out) {
        if (offset > size_ || std::ssize(out) > size_ - offset) {
            damaged("it is truncated: it has {} bytes and should have at least {}", size_,
                    offset + std::ssize(out));
        }
        if (copy_) {
            copy_->read_at(offset, out);
        } else if (!out.empty() && !read_from_page(offset, out)) {
            fetch(offset, out);
        }
    }

private:
    static HttpRequest request_for(int64_t offset, int64_t size) {
        return {.headers = {fmt::format("Range: bytes={}-{}", offset, offset + size - 1)}};
    }

    bool read_from_page(int64_t offset, Bytes out) {
        const auto copy_from = [&](const std::pair<int64_t, std::string>& page) {
            const bool holds = page.first <= offset &&
                               offset + std::ssize(out) <= page.first + std::ssize(page.second);
            if (holds) {
                copy_bytes(bytes_of(page.second).subspan(offset - page.first, out.size()), out);
            }
            return holds;
        };
        std::unique_lock lock(mutex_);
        if (std::ranges::any_of(pages_, copy_from)) {
            return true;
        }
        if (std::ssize(out) > remote_page_bytes / 8) {
            return false;
        }
        lock.unlock();
        std::string page(static_cast<size_t>(std::min(remote_page_bytes, size_ - offset)), '\0');
        fetch(offset, std::as_writable_bytes(std::span(page)));
        lock.lock();
        pages_.emplace_front(offset, std::move(page));
        pages_.resize(std::min(pages_.size(), most_remote_pages));
        return copy_from(pages_[0]);
    }

    void fetch(int64_t offset, Bytes out) const {
        int64_t received = 0;
        HttpRequest request = request_for(offset, std::ssize(out));
        request.receive = [&](long /*status*/, int64_t at, ConstBytes bytes) {
            received = at + std::ssize(bytes);
            if (received > std::ssize(out)) {
                throw SystemError(
                    request.name +
                    ": cannot read: the server sends more than the range that was asked for");
            }
            copy_bytes(bytes, out.subspan(at));
        };
        HttpResponse response = send_(request);
        if (response.succeeded() && response.headers["etag"] != version_) {
            fail("{} has changed while it was being read", request.name);
        }
        const bool starts_right =
            response.status == 200
                ? offset == 0
                : response.headers["content-range"].starts_with(fmt::format("bytes {}-", offset));
        if (!response.succeeded() || !starts_right || received != std::ssize(out)) {
            fail_on_response(request, response);
        }
    }

    SendRequest send_;
    int64_t size_ = 0;
    std::string version_;
    std::optional<File> copy_;
    std::mutex mutex_;
    std::deque<std::pair<int64_t, std::string>> pages_;
};

} // namespace

std::optional<StoredObject> open_remote_object(const SendRequest& send) {
    const auto object = std::make_shared<RemoteObject>(send);
    if (!object->open()) {
        return std::nullopt;
    }
    return StoredObject{object->size(),
                        [object](int64_t offset, Bytes out) { object->read_at(offset, out); },
                        object->version()};
}

} // namespace dicer
