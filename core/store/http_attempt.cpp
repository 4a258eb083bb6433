#include "core/store/http_attempt.h"

#include "core/array/text.h"

#include <algorithm>
#include <array>
#include <ctime>

namespace dicer {
namespace {

constexpr size_t most_answer_bytes = 16 * MiB;

} // namespace

template <class T> void HttpAttempt::set(CURLoption option, T value) {
    curl_easy_setopt(handle(), option, value);
}

// No exception may pass through the library.
template <class Step> size_t HttpAttempt::guarded(size_t on_failure, const Step& step) noexcept {
    try {
        return step();
    } catch (...) {
        error = std::current_exception();
        return on_failure;
    }
}

HttpAttempt::HttpAttempt(const HttpRequest& request)
    : request_(request), handle_(curl_easy_init(), curl_easy_cleanup) {
    if (!handle_) {
        fail("libcurl does not start");
    }
    set(CURLOPT_URL, request_.url.c_str());
    set(CURLOPT_PROTOCOLS_STR, "http,https");
    set(CURLOPT_REDIR_PROTOCOLS_STR, request_.url.starts_with("https:") ? "https" : "http,https");
    set(CURLOPT_PATH_AS_IS, 1L);
    set(CURLOPT_NOSIGNAL, 1L);
    set(CURLOPT_USERAGENT, "dicer");
    // A range counts the bytes as they are sent, so they must not be packed or unpacked on the way.
    set(CURLOPT_ACCEPT_ENCODING, "identity");
    set(CURLOPT_HTTP_CONTENT_DECODING, 0L);
    set(CURLOPT_CONNECTTIMEOUT, 20L);
    set(CURLOPT_TIMEOUT, request_.seconds);
    set(CURLOPT_LOW_SPEED_LIMIT, 1L);
    set(CURLOPT_LOW_SPEED_TIME, 120L);
    set(CURLOPT_BUFFERSIZE, long{128 * KiB});
    set(CURLOPT_HEADERFUNCTION, on_header);
    set(CURLOPT_HEADERDATA, this);
    set(CURLOPT_WRITEFUNCTION, on_body);
    set(CURLOPT_WRITEDATA, this);
    // Each kind of Linux keeps its certificates in another place.
    if (const char* bundle = request_.ca_bundle.empty() ? std::getenv("SSL_CERT_FILE")
                                                        : request_.ca_bundle.c_str()) {
        set(CURLOPT_CAINFO, bundle);
    }
    set_method();
    sign();
    std::ranges::for_each(request_.headers, [&](const std::string& line) { add_header(line); });
    set(CURLOPT_HTTPHEADER, headers_.get());
}

void HttpAttempt::add_header(const std::string& line) {
    headers_.reset(curl_slist_append(headers_.release(), line.c_str()));
}

void HttpAttempt::set_method() {
    if (request_.body) {
        set(CURLOPT_UPLOAD, 1L);
        set(CURLOPT_INFILESIZE_LARGE, curl_off_t{request_.body->size});
        set(CURLOPT_READFUNCTION, on_upload);
        set(CURLOPT_READDATA, this);
        if (request_.body->size > MiB) {
            set(CURLOPT_UPLOAD_BUFFERSIZE, long{256 * KiB});
        } else { // waiting for leave to send would take as long as the sending
            set(CURLOPT_EXPECT_100_TIMEOUT_MS, 1L);
        }
    }
    set(CURLOPT_CUSTOMREQUEST, request_.method.c_str());
    // libcurl keeps a URL's password from another host, but would pass the session's token on.
    set(CURLOPT_FOLLOWLOCATION, request_.signer || request_.method != "GET" ? 0L : 1L);
    set(CURLOPT_MAXREDIRS, 10L);
}

void HttpAttempt::sign() {
    if (const auto& signer = request_.signer) {
        set(CURLOPT_AWS_SIGV4, fmt::format("aws:amz:{}:s3", signer->region).c_str());
        set(CURLOPT_USERNAME, signer->key.c_str());
        set(CURLOPT_PASSWORD, signer->secret.c_str());
        // libcurl before 8 does not add it, and would sign an upload as empty.
        add_header("x-amz-content-sha256: UNSIGNED-PAYLOAD");
        if (!signer->token.empty()) {
            add_header("x-amz-security-token: " + signer->token);
        }
    }
}

size_t HttpAttempt::on_header(char* data, size_t /*one*/, size_t size, void* self) {
    auto& attempt = *static_cast<HttpAttempt*>(self);
    return attempt.guarded(0, [&] {
        const std::string_view line(data, size);
        if (line.starts_with("HTTP/")) { // what came before was a redirection
            attempt.response = {};
        } else if (const size_t colon = line.find(':'); colon != std::string_view::npos) {
            attempt.response.headers[lower_case(line.substr(0, colon))] =
                trimmed(line.substr(colon + 1));
        }
        curl_easy_getinfo(attempt.handle(), CURLINFO_RESPONSE_CODE, &attempt.response.status);
        return size;
    });
}

size_t HttpAttempt::on_body(char* data, size_t /*one*/, size_t size, void* self) {
    auto& attempt = *static_cast<HttpAttempt*>(self);
    return attempt.guarded(0, [&] {
        HttpResponse& answer = attempt.response;
        if (attempt.request_.receive && answer.status / 100 == 2) {
            attempt.request_.receive(answer, attempt.received_, bytes_of({data, size}));
            attempt.received_ += static_cast<int64_t>(size);
        } else if (answer.body.append(data, size).size() > most_answer_bytes) {
            fail("{}: the server's answer is past the limit of {}", attempt.request_.name,
                 size_text(most_answer_bytes));
        }
        return size;
    });
}

size_t HttpAttempt::on_upload(char* data, size_t /*one*/, size_t room, void* self) {
    auto& attempt = *static_cast<HttpAttempt*>(self);
    return attempt.guarded(CURL_READFUNC_ABORT, [&] {
        const StoredObject& body = *attempt.request_.body;
        const size_t size = std::min(room, static_cast<size_t>(body.size - attempt.sent_));
        if (size > 0) {
            body.read_at(attempt.sent_, std::as_writable_bytes(std::span(data, size)));
        }
        attempt.sent_ += static_cast<int64_t>(size);
        return size;
    });
}

bool may_pass(CURLcode code, const HttpResponse& response) {
    if (code != CURLE_OK) {
        constexpr std::array lasting{CURLE_UNSUPPORTED_PROTOCOL, CURLE_URL_MALFORMAT,
                                     CURLE_TOO_MANY_REDIRECTS, CURLE_PEER_FAILED_VERIFICATION,
                                     CURLE_SSL_CACERT_BADFILE};
        return std::ranges::count(lasting, code) == 0;
    }
    const long status = response.status;
    if (status == 400) { // the second is an upload that was damaged on its way
        const std::string word = response.error_code();
        return word == "RequestTimeout" || word == "BadDigest";
    }
    return (status >= 500 && status != 501) || status == 408 || status == 429 ||
           (status / 100 == 2 && !response.succeeded());
}

std::chrono::seconds retry_after(const HttpResponse& response) {
    const std::string text = response.header("retry-after");
    if (const auto seconds = to_number<int32_t>(text); seconds || text.empty()) {
        return std::chrono::seconds(std::max(0, seconds.value_or(0)));
    }
    // By the server's own clock, if it tells the time.
    const time_t told = curl_getdate(response.header("date").c_str(), nullptr);
    const time_t now = told < 0 ? std::time(nullptr) : told;
    return std::chrono::seconds(std::max<time_t>(0, curl_getdate(text.c_str(), nullptr) - now));
}

} // namespace dicer
