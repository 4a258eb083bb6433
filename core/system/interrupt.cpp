#include "core/system/interrupt.h"

#include <csignal>
#include <thread>

namespace dicer {
namespace {

struct Interrupts {
    std::recursive_mutex mutex;
    std::list<std::function<std::string()>> steps;
};

// Never destroyed, as a signal may come while the process exits.
Interrupts& interrupts() {
    static auto* all = new Interrupts;
    return *all;
}

std::string take_last_steps() {
    std::string advice;
    for (const auto& step : interrupts().steps) {
        try {
            const std::string more = step();
            advice = more.empty() ? advice : more;
        } catch (const std::exception& error) {
            advice = error.what();
        }
    }
    return advice.empty() ? "run the command again" : advice;
}

} // namespace

OnInterrupt::OnInterrupt(std::function<std::string()> step) {
    const auto lock = hold_off_interrupts();
    step_ = interrupts().steps.insert(interrupts().steps.end(), std::move(step));
}

OnInterrupt::~OnInterrupt() {
    const auto lock = hold_off_interrupts();
    interrupts().steps.erase(step_);
}

std::unique_lock<std::recursive_mutex> hold_off_interrupts() {
    return std::unique_lock(interrupts().mutex);
}

void watch_for_interrupts(std::function<void(const std::string&)> stop) {
    sigset_t signals;
    sigemptyset(&signals);
    for (const int number : {SIGINT, SIGTERM}) {
        // A shell has its background jobs ignore SIGINT.
        if (struct sigaction action{};
            sigaction(number, nullptr, &action) == 0 && action.sa_handler != SIG_IGN) {
            sigaddset(&signals, number);
        }
    }
    pthread_sigmask(SIG_BLOCK, &signals, nullptr);
    std::thread([signals, stop = std::move(stop)] {
        int number = 0;
        sigwait(&signals, &number);
        const auto lock = hold_off_interrupts();
        stop(std::string("interrupted by ") + (number == SIGINT ? "SIGINT" : "SIGTERM") + "; " +
             take_last_steps());
    }).detach();
}

} // namespace dicer
