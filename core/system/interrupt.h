// What a command does and says when it is told to stop. Its outputs are safe whenever it dies, so
// it does not wait for its threads.
#pragma once

#include <functional>
#include <list>
#include <mutex>
#include <string>

namespace dicer {

// While it lives, `step` runs before the process ends on SIGINT or SIGTERM, on another thread. It
// tidies up, and returns advice on how to go on, if it has any.
class OnInterrupt {
public:
    explicit OnInterrupt(std::function<std::string()> step);
    OnInterrupt(const OnInterrupt&) = delete;
    OnInterrupt& operator=(const OnInterrupt&) = delete;
    ~OnInterrupt();

private:
    std::list<std::function<std::string()>>::iterator step_;
};

// While one lives, the first SIGINT or SIGTERM only runs `step`, with the signal's name and on
// another thread. The second ends the process.
class OnFirstInterrupt {
public:
    explicit OnFirstInterrupt(std::function<void(const std::string&)> step);
    OnFirstInterrupt(const OnFirstInterrupt&) = delete;
    OnFirstInterrupt& operator=(const OnFirstInterrupt&) = delete;
    ~OnFirstInterrupt();

private:
    std::list<std::function<void(const std::string&)>>::iterator step_;
};

// The name of a signal that has come, whether or not its steps have run; else empty.
std::string pending_interrupt();

// For steps that must not be parted.
std::unique_lock<std::recursive_mutex> hold_off_interrupts();

// Call it before any thread starts. `stop` gets the message, and must end the process.
void watch_for_interrupts(std::function<void(const std::string&)> stop);

} // namespace dicer
