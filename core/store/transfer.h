// All the process's requests run on one thread of their own, many at a time, and are tried again
// where a failure may pass.
#pragma once

#include "core/store/http.h"

#include <memory>

namespace dicer {

// What somebody waits for goes before what is only fetched ahead.
enum class Urgency { now, ahead };

// A request under way. For one thread at a time.
class Transfer {
public:
    Transfer(HttpRequest request, Urgency urgency);
    Transfer(const Transfer&) = delete;
    Transfer& operator=(const Transfer&) = delete;
    // Breaks it off. The request's functions are not called after that.
    ~Transfer();

    const HttpRequest& request() const;
    // Fails if no answer comes. Any status is an answer.
    HttpResponse wait();

private:
    struct Exchange;
    class Loop;

    std::unique_ptr<Exchange> exchange_;
};

inline HttpResponse perform(HttpRequest request) {
    return Transfer(std::move(request), Urgency::now).wait();
}

} // namespace dicer
