// Single requests for the bytes of an object, and the checks of their answers.
#pragma once

#include "core/store/transfer.h"
#include "core/system/buffer.h"

#include <memory>
#include <optional>
#include <string>

namespace dicer {

// What shows that an object is still the same.
struct ObjectVersion {
    int64_t size = 0;
    std::string tag; // its ETag or, if it has none, its Last-Modified

    bool operator==(const ObjectVersion&) const = default;
};

[[noreturn]] void fail_as_changed(const std::string& url);

// A range of an object that has been opened.
class RangeRequest {
public:
    // `out` must outlive it.
    RangeRequest(const std::string& url, ObjectVersion version, int64_t offset, Bytes out,
                 Urgency urgency);

    // Fails unless `out` now holds that range of that version.
    void wait();

private:
    ObjectVersion version_;
    int64_t offset_;
    int64_t size_;
    int64_t received_ = 0;
    Transfer transfer_;
};

// What the request that opens an object brings.
struct OpenedBytes {
    ObjectVersion version;
    int64_t offset = 0;
    Bytes bytes;
    // All of it, in place of those, if the server knows no ranges or has packed it.
    std::optional<File> copy;
};

class OpeningRequest {
public:
    OpeningRequest(std::string url, FirstBytes first, Urgency urgency);

    // Once only. Empty if there is no such object. The bytes last as long as this does.
    std::optional<OpenedBytes> wait();

private:
    void ask(const std::string& range, Urgency urgency);
    void receive(const HttpResponse& so_far, int64_t offset, ConstBytes bytes);
    OpenedBytes all_of(const HttpResponse& response);

    std::string url_;
    FirstBytes first_;
    Buffer buffer_;
    Bytes room_;
    int64_t received_ = 0;
    std::optional<File> overflow_; // has all that was received, if that did not fit
    std::optional<Transfer> transfer_;
};

} // namespace dicer
