#include "core/store/transfer.h"

#include "core/store/http_attempt.h"
#include "core/system/resources.h"

#include <pthread.h>

#include <algorithm>
#include <condition_variable>
#include <csignal>
#include <deque>
#include <mutex>
#include <random>
#include <thread>

namespace dicer {
namespace {

using TransferClock = std::chrono::steady_clock;

constexpr int64_t most_in_flight = 64;
constexpr int64_t least_in_flight = 4;
constexpr auto longest_retry_after = std::chrono::minutes(10);
constexpr int most_amendments = 2; // another region, and fresh keys

} // namespace

struct Transfer::Exchange {
    HttpRequest request;
    // The loop's, until `is_over`.
    int attempts = 0;
    HttpResponse response;
    std::exception_ptr error;
    // Under the loop's lock.
    bool is_over = false;
    bool is_dropped = false;
    std::condition_variable ended;
};

class Transfer::Loop {
public:
    // It is never destroyed, since an upload may still be tidied up while the process ends.
    static Loop& instance() {
        static auto* loop = new Loop;
        return *loop;
    }

    void start(Exchange& exchange, Urgency urgency) {
        const std::scoped_lock lock(mutex_);
        exchange.attempts = 0;
        exchange.is_over = false;
        (urgency == Urgency::now ? urgent_ : ahead_).push_back(&exchange);
        curl_multi_wakeup(multi_);
    }

    void wait(Exchange& exchange) {
        std::unique_lock lock(mutex_);
        if (!exchange.is_over && std::erase(ahead_, &exchange) > 0) {
            urgent_.push_back(&exchange);
        }
        exchange.ended.wait(lock, [&] { return exchange.is_over; });
    }

    void drop(Exchange& exchange) {
        std::unique_lock lock(mutex_);
        const auto is_it = [&](const auto& entry) { return entry.second == &exchange; };
        if (exchange.is_over || std::erase(ahead_, &exchange) + std::erase(urgent_, &exchange) +
                                        std::erase_if(resting_, is_it) >
                                    0) {
            return;
        }
        exchange.is_dropped = true;
        curl_multi_wakeup(multi_);
        exchange.ended.wait(lock, [&] { return exchange.is_over; });
    }

private:
    struct Running {
        Exchange* exchange = nullptr;
        std::unique_ptr<HttpAttempt> attempt;
    };

    Loop() : most_(std::clamp(allowed_files() / 4, least_in_flight, most_in_flight)) {
        if (curl_global_init(CURL_GLOBAL_DEFAULT) == CURLE_OK) {
            multi_ = curl_multi_init();
        }
        if (multi_ == nullptr) {
            fail("libcurl does not start");
        }
        curl_multi_setopt(multi_, CURLMOPT_MAXCONNECTS, long{most_});
        std::thread([this] { run(); }).detach();
    }

    [[noreturn]] void run() {
        sigset_t signals; // a connection that breaks must not end the process with SIGPIPE
        sigfillset(&signals);
        pthread_sigmask(SIG_BLOCK, &signals, nullptr);
        while (true) {
            const auto until = begin_attempts();
            int count = 0;
            curl_multi_perform(multi_, &count);
            bool has_room = false;
            while (const CURLMsg* message = curl_multi_info_read(multi_, &count)) {
                end_attempt(message->easy_handle, message->data.result);
                has_room = true;
            }
            const auto pause =
                std::chrono::ceil<std::chrono::milliseconds>(until - TransferClock::now()).count();
            if (!has_room && pause > 0) {
                curl_multi_poll(multi_, nullptr, 0, static_cast<int>(pause), nullptr);
            }
        }
    }

    // Returns when there may be more to begin, if nothing happens before.
    TransferClock::time_point begin_attempts() {
        const auto now = TransferClock::now();
        const std::scoped_lock lock(mutex_);
        std::erase_if(running_, [&](const auto& entry) {
            Exchange& exchange = *entry.second.exchange;
            if (exchange.is_dropped) {
                curl_multi_remove_handle(multi_, entry.first);
                finish(exchange);
            }
            return exchange.is_dropped;
        });
        for (auto due = resting_.begin(); due != resting_.end() && due->first <= now;
             due = resting_.erase(due)) {
            urgent_.push_back(due->second);
        }
        // One with a time limit tidies up as the process ends, and cannot wait for its turn.
        std::erase_if(urgent_, [&](Exchange* exchange) {
            const bool hurries = exchange->request.seconds > 0;
            if (hurries) {
                begin(*exchange);
            }
            return hurries;
        });
        for (std::deque<Exchange*>* queue : {&urgent_, &ahead_}) {
            for (; !queue->empty() && now >= paused_until_ && std::ssize(running_) < allowed_;
                 queue->pop_front()) {
                begin(*queue->front());
            }
        }
        const auto until = now < paused_until_ ? paused_until_ : now + std::chrono::minutes(1);
        return resting_.empty() ? until : std::min(until, resting_.begin()->first);
    }

    void begin(Exchange& exchange) {
        try {
            auto attempt = std::make_unique<HttpAttempt>(exchange.request);
            CURL* handle = attempt->handle();
            if (curl_multi_add_handle(multi_, handle) != CURLM_OK) {
                fail("libcurl does not start");
            }
            running_[handle] = {&exchange, std::move(attempt)};
            ++exchange.attempts;
        } catch (...) {
            exchange.error = std::current_exception();
            finish(exchange);
        }
    }

    void end_attempt(CURL* handle, CURLcode code) {
        curl_multi_remove_handle(multi_, handle);
        Running ended = std::move(running_.extract(handle).mapped());
        Exchange& exchange = *ended.exchange;
        exchange.response = std::move(ended.attempt->response);
        exchange.error = ended.attempt->error;
        ended.attempt.reset();
        const long status = exchange.response.status;
        const bool is_throttled = status == 429 || status == 503;
        allowed_ = std::clamp(is_throttled ? allowed_ / 2 : allowed_ + 1, least_in_flight, most_);
        const auto asked = retry_after(exchange.response);
        const bool is_tried_again = !exchange.error && may_pass(code, exchange.response) &&
                                    exchange.attempts < exchange.request.attempts;
        if (is_tried_again && asked > longest_retry_after) {
            exchange.error = std::make_exception_ptr(SystemError(
                fmt::format("{}, and asks for a pause of {} s (Retry-After)",
                            failure_text(exchange.request, exchange.response), asked.count())));
        } else if (!exchange.error && code != CURLE_OK && !is_tried_again) {
            exchange.error = std::make_exception_ptr(SystemError(
                fmt::format("{}: no answer after {} attempt(s): {}{}", exchange.request.name,
                            exchange.attempts, curl_easy_strerror(code),
                            code == CURLE_PEER_FAILED_VERIFICATION
                                ? "; SSL_CERT_FILE names the certificates to trust"
                                : "")));
        }
        const auto now = TransferClock::now();
        const std::scoped_lock lock(mutex_);
        if (is_tried_again && !exchange.error && !exchange.is_dropped) {
            paused_until_ = std::max<TransferClock::time_point>(paused_until_, now + asked);
            resting_.emplace(now + back_off(exchange.attempts), &exchange);
        } else {
            finish(exchange);
        }
    }

    static void finish(Exchange& exchange) {
        exchange.is_over = true;
        exchange.ended.notify_all();
    }

    // At random within the upper half of a span that doubles, so that jobs do not come back
    // together.
    std::chrono::milliseconds back_off(int attempts) {
        const int span = 25 << std::min(attempts, 9);
        return std::chrono::milliseconds(std::uniform_int_distribution(span / 2, span)(random_));
    }

    // Only for the loop's own thread.
    CURLM* multi_ = nullptr;
    int64_t most_;
    int64_t allowed_ = most_; // fewer while the server throttles
    std::map<CURL*, Running> running_;
    TransferClock::time_point paused_until_;
    std::minstd_rand random_{std::random_device{}()};

    std::mutex mutex_;
    std::deque<Exchange*> urgent_;
    std::deque<Exchange*> ahead_;
    std::multimap<TransferClock::time_point, Exchange*> resting_; // before their next attempt
};

Transfer::Transfer(HttpRequest request, Urgency urgency) : exchange_(std::make_unique<Exchange>()) {
    exchange_->request = std::move(request);
    Loop::instance().start(*exchange_, urgency);
}

// NOLINTNEXTLINE(bugprone-exception-escape): only making the loop throws, and it has been made
Transfer::~Transfer() { Loop::instance().drop(*exchange_); }

const HttpRequest& Transfer::request() const { return exchange_->request; }

HttpResponse Transfer::wait() {
    HttpRequest& request = exchange_->request;
    for (int amendments = 0;; ++amendments) {
        Loop::instance().wait(*exchange_);
        if (exchange_->error) {
            std::rethrow_exception(exchange_->error);
        }
        if (exchange_->response.succeeded() || amendments == most_amendments || !request.amend ||
            !request.amend(request, exchange_->response)) {
            return std::move(exchange_->response);
        }
        Loop::instance().start(*exchange_, Urgency::now);
    }
}

} // namespace dicer
