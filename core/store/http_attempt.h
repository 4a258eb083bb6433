#pragma once

#include "core/store/http.h"

#include <curl/curl.h>

#include <chrono>
#include <exception>
#include <memory>

namespace dicer {

// One try at a request, as a handle of libcurl's that is ready to be run.
class HttpAttempt {
public:
    // `request` must outlive it.
    explicit HttpAttempt(const HttpRequest& request);
    HttpAttempt(const HttpAttempt&) = delete;
    HttpAttempt& operator=(const HttpAttempt&) = delete;

    CURL* handle() const { return handle_.get(); }

    HttpResponse response;
    std::exception_ptr error; // that the request's own functions have raised

private:
    template <class T> void set(CURLoption option, T value);
    template <class Step> size_t guarded(size_t on_failure, const Step& step) noexcept;
    void add_header(const std::string& line);
    void set_method();
    void sign();

    static size_t on_header(char* data, size_t one, size_t size, void* self);
    static size_t on_body(char* data, size_t one, size_t size, void* self);
    static size_t on_upload(char* data, size_t one, size_t room, void* self);

    const HttpRequest& request_;
    std::unique_ptr<curl_slist, decltype(&curl_slist_free_all)> headers_{nullptr,
                                                                         curl_slist_free_all};
    std::unique_ptr<CURL, decltype(&curl_easy_cleanup)> handle_;
    int64_t sent_ = 0;
    int64_t received_ = 0;
};

// Whether another try might go better.
bool may_pass(CURLcode code, const HttpResponse& response);
// How long the server has asked to be left alone; 0 if it has not.
std::chrono::seconds retry_after(const HttpResponse& response);

} // namespace dicer
