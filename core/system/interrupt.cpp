#include "core/system/interrupt.h"

#include "core/system/file.h"
#include "core/system/resources.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/signalfd.h>
#include <unistd.h>

#include <chrono>
#include <csignal>
#include <thread>

namespace dicer {
namespace {

struct Interrupts {
    std::recursive_mutex mutex;
    std::list<std::function<std::string()>> steps;
    std::list<std::function<void(const std::string&)>> first_steps;
    std::string first; // the signal that ran those
};

std::string signal_name(int number) { return number == SIGINT ? "SIGINT" : "SIGTERM"; }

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

// `timeout` signals its command, and at once the process group that it leads.
bool is_echo(const siginfo_t& signal, const siginfo_t& earlier, double seconds_apart) {
    constexpr double most_seconds_apart = 0.2;
    return signal.si_signo == earlier.si_signo && signal.si_pid == earlier.si_pid &&
           signal.si_pid == getpgrp() && seconds_apart < most_seconds_apart;
}

// It must not take the number of a standard stream that is closed.
int descriptor_for(const sigset_t& signals) {
    const int lowest = signalfd(-1, &signals, SFD_CLOEXEC);
    const int descriptor = fcntl(lowest, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
    if (descriptor < 0) {
        fail_on_errno("signals", "watch");
    }
    close(lowest);
    return descriptor;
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

OnFirstInterrupt::OnFirstInterrupt(std::function<void(const std::string&)> step) {
    const auto lock = hold_off_interrupts();
    step_ = interrupts().first_steps.insert(interrupts().first_steps.end(), std::move(step));
}

OnFirstInterrupt::~OnFirstInterrupt() {
    const auto lock = hold_off_interrupts();
    interrupts().first_steps.erase(step_);
}

std::string pending_interrupt() {
    const auto lock = hold_off_interrupts();
    sigset_t pending;
    sigpending(&pending);
    for (const int number : {SIGINT, SIGTERM}) {
        if (interrupts().first.empty() && sigismember(&pending, number) == 1) {
            return signal_name(number);
        }
    }
    return interrupts().first;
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
    // A signal stays pending until this thread holds the lock, so `pending_interrupt` misses none.
    std::thread([signals, descriptor = descriptor_for(signals), stop = std::move(stop)] {
        siginfo_t first{};
        std::chrono::steady_clock::time_point first_time;
        for (pollfd watched{descriptor, POLLIN, 0};;) {
            if (poll(&watched, 1, -1) != 1) {
                continue;
            }
            const auto lock = hold_off_interrupts();
            siginfo_t signal{};
            const int number = sigwaitinfo(&signals, &signal);
            if (number < 0 || is_echo(signal, first, seconds_since(first_time))) {
                continue;
            }
            if (!interrupts().first.empty() || interrupts().first_steps.empty()) {
                stop("interrupted by " + signal_name(number) + "; " + take_last_steps());
            }
            first = signal;
            first_time = std::chrono::steady_clock::now();
            interrupts().first = signal_name(number);
            for (const auto& step : interrupts().first_steps) {
                step(interrupts().first);
            }
        }
    }).detach();
}

} // namespace dicer
