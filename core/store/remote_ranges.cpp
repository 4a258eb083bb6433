#include "core/store/remote_ranges.h"

#include "core/array/text.h"
#include "core/codec/gzip_file.h"
#include "core/store/remote_object.h"
#include "core/store/s3_bucket.h"

#include <algorithm>
#include <mutex>
#include <set>

namespace dicer {
namespace {

// Of all the object if `range` is empty.
HttpRequest request_for_bytes(const std::string& url, const std::string& range) {
    HttpRequest request{.name = url};
    if (!range.empty()) {
        request.headers = {"Range: bytes=" + range};
    }
    if (is_s3(url)) {
        const auto [bucket, key] = locate_in_s3(url);
        return bucket.addressed(std::move(request), key);
    }
    request.url = percent_escaped(
        url, [](char c) { return c == ' ' || static_cast<unsigned char>(c) > 127; });
    return request;
}

bool says_absent(const HttpResponse& response) {
    return (response.status == 404 || response.status == 410) &&
           response.error_code() != "NoSuchBucket";
}

// S3 and CloudFront refuse an absent key to a reader who may not list. A key that nobody has shows
// whether this server does.
bool may_mean_absent(const std::string& url, const HttpResponse& refusal) {
    static std::mutex mutex;
    static std::set<std::string> hiding;
    const std::string code = refusal.error_code();
    if (refusal.status != 403 || (is_s3(url) && !code.empty() && code != "AccessDenied")) {
        return false;
    }
    const std::scoped_lock lock(mutex);
    const auto [base, query] = split_query(url);
    if (!hiding.contains(origin_of(url)) &&
        perform(request_for_bytes(base + no_such_key + query, "0-0")).status == 403) {
        hiding.insert(origin_of(url));
    }
    return hiding.contains(origin_of(url));
}

std::string tag_of(const HttpResponse& response) {
    const std::string tag = response.header("etag");
    // A cache on the way may mark the same tag as weak in some of its answers.
    return tag.empty() ? response.header("last-modified")
                       : tag.substr(tag.starts_with("W/") ? 2 : 0);
}

struct SentRange {
    int64_t offset = 0;
    int64_t object_size = 0;
};

// From "bytes FIRST-LAST/SIZE".
std::optional<SentRange> sent_range(const HttpResponse& response) {
    const std::string text = response.header("content-range");
    const auto offset = to_number<int64_t>(split(split(text, '-')[0], ' ').back());
    const auto size = to_number<int64_t>(split(text, '/').back());
    if (response.status != 206 || !offset || !size || *size > max_array_bytes) {
        return std::nullopt;
    }
    return SentRange{*offset, *size};
}

// Empty if the bytes are the object's own.
std::string encoding_of(const std::string& url, const HttpResponse& response) {
    std::vector<std::string> steps = split(lower_case(response.header("content-encoding")), ',');
    // Some stores keep the last from the upload, although they have undone it.
    std::erase_if(steps, [](const std::string& step) {
        return step.empty() || step == "identity" || step == "aws-chunked";
    });
    const std::string encoding = steps == std::vector<std::string>{"x-gzip"} ? "gzip" : join(steps);
    // Web servers say so of any file with that ending, which is meant as it is.
    return encoding == "gzip" && lower_case(split_query(url).first).ends_with(".gz") ? ""
                                                                                     : encoding;
}

} // namespace

void fail_as_changed(const std::string& url) {
    throw SystemError(url + " has changed while it was being read");
}

RangeRequest::RangeRequest(const std::string& url, ObjectVersion version, int64_t offset, Bytes out,
                           Urgency urgency)
    : version_(std::move(version)), offset_(offset), size_(std::ssize(out)),
      transfer_(
          [&] {
              HttpRequest request =
                  request_for_bytes(url, fmt::format("{}-{}", offset, offset + size_ - 1));
              request.receive = [this, url, out](const HttpResponse& so_far, int64_t at,
                                                 ConstBytes bytes) {
                  received_ = at + std::ssize(bytes);
                  if (received_ <= size_) {
                      copy_bytes(bytes, out.subspan(at));
                  } else if (tag_of(so_far) != version_.tag) {
                      fail_as_changed(url);
                  } else {
                      throw SystemError(url + ": cannot read: the server sends more than the range "
                                              "that was asked for");
                  }
              };
              return request;
          }(),
          urgency) {}

void RangeRequest::wait() {
    const HttpResponse response = transfer_.wait();
    const HttpRequest& request = transfer_.request();
    const auto sent = response.status == 200 ? SentRange{0, received_} : sent_range(response);
    if (says_absent(response) || response.status == 416 ||
        (sent && ObjectVersion{sent->object_size, tag_of(response)} != version_)) {
        fail_as_changed(request.name);
    }
    if (!sent || sent->offset != offset_ || received_ != size_) {
        fail_on_response(request, response);
    }
    if (const std::string encoding = encoding_of(request.name, response); !encoding.empty()) {
        throw SystemError(fmt::format("{}: cannot read: only some ranges have Content-Encoding {}",
                                      request.name, encoding.substr(0, 60)));
    }
}

OpeningRequest::OpeningRequest(std::string url, FirstBytes first, Urgency urgency)
    : url_(std::move(url)), first_(first) {
    ask(first.at_end ? fmt::format("-{}", first.size) : fmt::format("0-{}", first.size - 1),
        urgency);
}

void OpeningRequest::ask(const std::string& range, Urgency urgency) {
    transfer_.reset();
    received_ = 0;
    overflow_.reset();
    HttpRequest request = request_for_bytes(url_, range);
    request.receive = [this](const HttpResponse& so_far, int64_t offset, ConstBytes bytes) {
        receive(so_far, offset, bytes);
    };
    transfer_.emplace(std::move(request), urgency);
}

void OpeningRequest::receive(const HttpResponse& so_far, int64_t offset, ConstBytes bytes) {
    if (offset == 0) {
        const int64_t size = std::clamp<int64_t>(
            to_number<int64_t>(so_far.header("content-length")).value_or(first_.size), 0,
            first_.size);
        room_ = buffer_.reserve(size).first(size);
        overflow_.reset();
    }
    received_ = offset + std::ssize(bytes);
    if (received_ <= std::ssize(room_)) {
        copy_bytes(bytes, room_.subspan(offset));
        return;
    }
    if (!overflow_) {
        overflow_ = File::temporary(std::filesystem::temp_directory_path());
        overflow_->write_at(0, room_.first(offset));
    }
    overflow_->write_at(offset, bytes);
}

OpenedBytes OpeningRequest::all_of(const HttpResponse& response) {
    OpenedBytes all{.version = {received_, tag_of(response)}, .copy = std::move(overflow_)};
    if (!all.copy) {
        all.bytes = room_.first(received_);
    }
    const std::string encoding = encoding_of(url_, response);
    if (encoding.empty() || received_ == 0) {
        return all;
    }
    if (encoding != "gzip") {
        fail("{} is served with Content-Encoding {}, and dicer undoes only gzip", url_,
             encoding.substr(0, 60));
    }
    if (!all.copy) {
        all.copy = File::in_memory();
        all.copy->write_at(0, std::exchange(all.bytes, {}));
    }
    all.copy->set_name(url_);
    all.copy = concerning("cannot undo Content-Encoding gzip", [&] {
        return gunzipped(*all.copy, std::filesystem::temp_directory_path());
    });
    all.version.size = all.copy->size();
    return all;
}

std::optional<OpenedBytes> OpeningRequest::wait() {
    HttpResponse response = transfer_->wait();
    const bool is_refusal = response.status == 401 || response.status == 403;
    // Not every server that knows ranges counts them from the end.
    if (first_.at_end && !response.succeeded() && !says_absent(response) && !is_refusal) {
        ask("0-0", Urgency::now);
        response = transfer_->wait();
    }
    auto sent = sent_range(response);
    // A part of what was packed as a whole is of no use.
    if (sent && sent->object_size != received_ && !encoding_of(url_, response).empty()) {
        ask("", Urgency::now);
        response = transfer_->wait();
        sent.reset();
    }
    if (says_absent(response)) {
        return std::nullopt;
    }
    // An empty object has no range.
    if (response.status == 200 || response.status == 416 ||
        (sent && sent->offset == 0 && sent->object_size == received_)) {
        return all_of(response);
    }
    if (may_mean_absent(url_, response)) {
        throw AbsentOrForbidden(failure_text(transfer_->request(), response));
    }
    if (!sent || overflow_ || received_ > sent->object_size - sent->offset) {
        fail_on_response(transfer_->request(), response);
    }
    return OpenedBytes{.version = {sent->object_size, tag_of(response)},
                       .offset = sent->offset,
                       .bytes = room_.first(received_)};
}

} // namespace dicer
