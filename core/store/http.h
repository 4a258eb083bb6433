// Requests and their answers, and the names of what they are about.
#pragma once

#include "core/store/store.h"

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

namespace dicer {

// For Signature V4.
struct Signer {
    std::string region;
    std::string key;
    std::string secret;
    std::string token;
};

struct HttpResponse {
    long status = 0;
    std::map<std::string, std::string> headers; // by their names in lower case
    std::string body;

    // S3 may find an error after it has sent the status.
    bool succeeded() const {
        return status / 100 == 2 && body.find("<Error>") == std::string::npos;
    }
    // Empty if there is none.
    std::string header(const std::string& name) const;
    // S3's word for the error, such as NoSuchKey; empty if the body has none.
    std::string error_code() const;
};

struct HttpRequest {
    std::string method = "GET";
    std::string url;
    std::string name; // for messages, which must not show the URL's secrets
    std::vector<std::string> headers;
    std::optional<Signer> signer;
    std::optional<StoredObject> body;
    // If set, it takes the body of a success, which may start again from 0. It runs on the thread
    // that moves all transfers, so it must not wait for one.
    std::function<void(const HttpResponse& so_far, int64_t offset, ConstBytes bytes)> receive;
    // If set, it sees a failure, and returns true if it has changed the request for another try.
    std::function<bool(HttpRequest& request, const HttpResponse& failure)> amend;
    std::string ca_bundle;
    std::string advice; // for a refusal
    int attempts = 9;
    long seconds = 0; // for each attempt; 0 for as long as bytes move
};

std::string failure_text(const HttpRequest& request, const HttpResponse& response);
// With `Forbidden` for a refusal.
[[noreturn]] void fail_on_response(const HttpRequest& request, const HttpResponse& response);

// As Signature V4 wants it: all but letters, digits and -._~ is escaped.
std::string url_encoded(std::string_view text, bool keeps_slashes);
// Escapes only the bytes for which `is_special` holds.
std::string percent_escaped(std::string_view text, const std::function<bool(char)>& is_special);

inline bool is_s3(const std::string& name) { return name.starts_with("s3://"); }
// An http URL, and its query from the question mark on. Any other name has none.
std::pair<std::string, std::string> split_query(const std::string& name);
// The scheme with the host or the bucket.
std::string origin_of(const std::string& url);

} // namespace dicer
