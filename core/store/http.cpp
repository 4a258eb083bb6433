#include "core/store/http.h"

#include "core/array/text.h"

#include <curl/curl.h>
#include <pugixml.hpp>

#include <algorithm>
#include <random>
#include <thread>

namespace dicer {
namespace {

constexpr size_t most_answer_bytes = 16 * MiB;

// Each thread keeps its connections.
CURL* thread_handle() {
    static const CURLcode started = curl_global_init(CURL_GLOBAL_DEFAULT);
    thread_local const std::unique_ptr<CURL, decltype(&curl_easy_cleanup)> handle(
        curl_easy_init(), curl_easy_cleanup);
    if (started != CURLE_OK || !handle) {
        fail("libcurl does not start");
    }
    curl_easy_reset(handle.get());
    return handle.get();
}

class Attempt {
public:
    explicit Attempt(const HttpRequest& request) : request_(request), handle_(thread_handle()) {}

    CURLcode run() {
        set(CURLOPT_URL, request_.url.c_str());
        set(CURLOPT_PROTOCOLS_STR, "http,https");
        set(CURLOPT_PATH_AS_IS, 1L);
        set(CURLOPT_NOSIGNAL, 1L);
        set(CURLOPT_USERAGENT, "dicer");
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
        const CURLcode code = curl_easy_perform(handle_);
        if (error_) {
            std::rethrow_exception(error_);
        }
        curl_easy_getinfo(handle_, CURLINFO_RESPONSE_CODE, &response.status);
        return code;
    }

    HttpResponse response;

private:
    template <class T> void set(CURLoption option, T value) {
        curl_easy_setopt(handle_, option, value);
    }

    void add_header(const std::string& line) {
        headers_.reset(curl_slist_append(headers_.release(), line.c_str()));
    }

    void set_method() {
        if (request_.body) {
            set(CURLOPT_UPLOAD, 1L);
            set(CURLOPT_UPLOAD_BUFFERSIZE, long{256 * KiB});
            set(CURLOPT_INFILESIZE_LARGE, curl_off_t{request_.body->size});
            set(CURLOPT_READFUNCTION, on_upload);
            set(CURLOPT_READDATA, this);
        }
        set(CURLOPT_CUSTOMREQUEST, request_.method.c_str());
        set(CURLOPT_FOLLOWLOCATION, request_.signer || request_.method != "GET" ? 0L : 1L);
        set(CURLOPT_MAXREDIRS, 10L);
    }

    void sign() {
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

    // No exception may pass through the library.
    template <class Step> size_t guarded(size_t on_failure, const Step& step) noexcept {
        try {
            return step();
        } catch (...) {
            error_ = std::current_exception();
            return on_failure;
        }
    }

    static size_t on_header(char* data, size_t /*one*/, size_t size, void* self) {
        auto& attempt = *static_cast<Attempt*>(self);
        return attempt.guarded(0, [&] {
            const std::string_view line(data, size);
            if (line.starts_with("HTTP/")) { // what came before was a redirection
                attempt.response = {};
            } else if (const size_t colon = line.find(':'); colon != std::string_view::npos) {
                attempt.response.headers[lower_case(line.substr(0, colon))] =
                    trimmed(line.substr(colon + 1));
            }
            return size;
        });
    }

    static size_t on_body(char* data, size_t /*one*/, size_t size, void* self) {
        auto& attempt = *static_cast<Attempt*>(self);
        return attempt.guarded(0, [&] {
            HttpResponse& answer = attempt.response;
            curl_easy_getinfo(attempt.handle_, CURLINFO_RESPONSE_CODE, &answer.status);
            if (attempt.request_.receive && answer.status / 100 == 2) {
                attempt.request_.receive(answer.status, attempt.received_, bytes_of({data, size}));
                attempt.received_ += static_cast<int64_t>(size);
            } else if (answer.body.append(data, size).size() > most_answer_bytes) {
                fail("{}: the server's answer is past the limit of {}", attempt.request_.name,
                     size_text(most_answer_bytes));
            }
            return size;
        });
    }

    static size_t on_upload(char* data, size_t /*one*/, size_t room, void* self) {
        auto& attempt = *static_cast<Attempt*>(self);
        return attempt.guarded(CURL_READFUNC_ABORT, [&] {
            const StoredObject& body = *attempt.request_.body;
            const size_t size = std::min(room, static_cast<size_t>(body.size - attempt.sent_));
            body.read_at(attempt.sent_, std::as_writable_bytes(std::span(data, size)));
            attempt.sent_ += static_cast<int64_t>(size);
            return size;
        });
    }

    const HttpRequest& request_;
    CURL* handle_;
    std::unique_ptr<curl_slist, decltype(&curl_slist_free_all)> headers_{nullptr,
                                                                         curl_slist_free_all};
    int64_t sent_ = 0;
    int64_t received_ = 0;
    std::exception_ptr error_;
};

bool may_pass(CURLcode code, const HttpResponse& response) {
    if (code != CURLE_OK) {
        constexpr std::array lasting{CURLE_UNSUPPORTED_PROTOCOL, CURLE_URL_MALFORMAT,
                                     CURLE_TOO_MANY_REDIRECTS, CURLE_PEER_FAILED_VERIFICATION,
                                     CURLE_SSL_CACERT_BADFILE};
        return std::ranges::count(lasting, code) == 0;
    }
    const long status = response.status;
    return (status >= 500 && status != 501) || status == 408 || status == 429 ||
           (status / 100 == 2 && !response.succeeded()) ||
           response.body.find("<Code>RequestTimeout<") != std::string::npos;
}

// At random within the upper half of a span that doubles, so that jobs do not come back together.
void back_off(int attempt) {
    thread_local std::minstd_rand random(std::random_device{}());
    const int span = 50 << std::min(attempt, 8);
    std::this_thread::sleep_for(
        std::chrono::milliseconds(std::uniform_int_distribution(span / 2, span)(random)));
}

class HttpStore : public Store {
public:
    explicit HttpStore(const std::string& url)
        : url_(split_query(url).first), query_(split_query(url).second) {
        url_.erase(url_.find_last_not_of('/') + 1);
    }

    std::optional<StoredObject> open(const std::string& key) const override {
        return open_http(name(key) + query_);
    }
    std::vector<std::string> folders(const std::string& /*key*/) const override { return {}; }
    std::string name(const std::string& key) const override {
        return join_keys(url_, url_encoded(key, true));
    }

private:
    std::string url_;
    std::string query_;
};

} // namespace

HttpResponse perform(const HttpRequest& request) {
    for (int n = 1;; ++n) {
        Attempt attempt(request);
        const CURLcode code = attempt.run();
        if (n < request.attempts && may_pass(code, attempt.response)) {
            back_off(n - 1);
        } else if (code != CURLE_OK) {
            throw SystemError(fmt::format("{}: no answer after {} attempt(s): {}", request.name, n,
                                          curl_easy_strerror(code)));
        } else {
            return std::move(attempt.response);
        }
    }
}

void fail_on_response(const HttpRequest& request, const HttpResponse& response) {
    // The rest of an error's body may quote the request, with its token.
    pugi::xml_document body;
    body.load_string(response.body.c_str());
    const std::string code = body.child("Error").child_value("Code");
    const bool is_refusal = response.status == 401 || response.status == 403;
    throw SystemError(fmt::format(
        "{}: cannot {}: the server answers {}{}{}", request.name,
        request.method == "GET" ? "read" : "write", response.status,
        code.empty() ? "" : " " + code.substr(0, 60),
        !is_refusal || !request.name.starts_with("s3:") ? ""
        : request.signer ? "; check AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or AWS_PROFILE"
                         : "; no access key was found: export AWS_ACCESS_KEY_ID and "
                           "AWS_SECRET_ACCESS_KEY, also for a role or single sign-on"));
}

std::string url_encoded(std::string_view text, bool keeps_slashes) {
    const std::unique_ptr<char, decltype(&curl_free)> escaped(
        curl_easy_escape(nullptr, std::string(text).c_str(), 0), curl_free);
    std::string result = escaped ? escaped.get() : throw std::bad_alloc();
    for (size_t at = 0; keeps_slashes && (at = result.find("%2F", at)) != std::string::npos;) {
        result.replace(at, 3, "/");
    }
    return result;
}

std::pair<std::string, std::string> split_query(const std::string& name) {
    const size_t end = is_url(name) && name.starts_with("http")
                           ? std::min(name.find('?'), name.size())
                           : name.size();
    return {name.substr(0, end), name.substr(end)};
}

std::optional<StoredObject> open_http(const std::string& url) {
    return open_remote_object([url](HttpRequest& request) {
        request.name = url;
        request.url = url;
        for (size_t at = 0; (at = request.url.find(' ', at)) != std::string::npos;) {
            request.url.replace(at, 1, "%20");
        }
        return perform(request);
    });
}

std::shared_ptr<const Store> http_store(const std::string& url) {
    return std::make_shared<HttpStore>(url);
}

} // namespace dicer
