// Requests through libcurl, tried again where a failure may pass.
#pragma once

#include "core/store/store.h"

#include <map>

namespace dicer {

// For Signature V4.
struct Signer {
    std::string region;
    std::string key;
    std::string secret;
    std::string token;
};

struct HttpRequest {
    std::string method = "GET";
    std::string url;
    std::string name; // for messages, which must not show the URL's secrets
    std::vector<std::string> headers;
    std::optional<Signer> signer;
    std::optional<StoredObject> body;
    // If set, it takes the body of a success, which may start again from 0.
    std::function<void(long status, int64_t offset, ConstBytes bytes)> receive;
    std::string ca_bundle;
    int attempts = 9;
    long seconds = 0; // for each attempt; 0 for as long as bytes move
};

struct HttpResponse {
    long status = 0;
    std::map<std::string, std::string> headers; // by their names in lower case
    std::string body;

    // S3 may find an error after it has sent the status.
    bool succeeded() const {
        return status / 100 == 2 && body.find("<Error>") == std::string::npos;
    }
};

// Fails if no answer comes. Any status is an answer.
HttpResponse perform(const HttpRequest& request);
[[noreturn]] void fail_on_response(const HttpRequest& request, const HttpResponse& response);

// As Signature V4 wants it: all but letters, digits and -._~ is escaped.
std::string url_encoded(std::string_view text, bool keeps_slashes);

// An http URL, and its query from the question mark on. Any other name has none.
std::pair<std::string, std::string> split_query(const std::string& name);

// Sends a request for one object, whose URL it adds.
using SendRequest = std::function<HttpResponse(HttpRequest& request)>;
// Reads by ranges. Empty if there is no such object.
std::optional<StoredObject> open_remote_object(const SendRequest& send);

std::optional<StoredObject> open_http(const std::string& url);
// It cannot list its folders.
std::shared_ptr<const Store> http_store(const std::string& url);

} // namespace dicer
