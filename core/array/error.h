#pragma once

#include <fmt/core.h>

#include <stdexcept>
#include <utility>

namespace dicer {

// Its message is shown to the user as it is: it names the file, the cause and the way out.
struct Error : std::runtime_error {
    using std::runtime_error::runtime_error;
};

// Stored data that is absent, incomplete or corrupt: a finding when it is what `verify` judges.
struct Damage : Error {
    using Error::Error;
};

// A failure of the disk or the network, which may be gone at the next try.
struct SystemError : Error {
    using Error::Error;
};

template <class... Args> [[noreturn]] void fail(fmt::format_string<Args...> text, Args&&... args) {
    throw Error(fmt::format(text, std::forward<Args>(args)...));
}

template <class... Args>
[[noreturn]] void damaged(fmt::format_string<Args...> text, Args&&... args) {
    throw Damage(fmt::format(text, std::forward<Args>(args)...));
}

// Runs `step`, and puts `subject` (usually a file's name) in front of any error that it raises.
template <class Step> auto concerning(std::string_view subject, const Step& step) {
    try {
        return step();
    } catch (const Damage& error) {
        damaged("{}: {}", subject, error.what());
    } catch (const SystemError& error) {
        throw SystemError(fmt::format("{}: {}", subject, error.what()));
    } catch (const Error& error) {
        fail("{}: {}", subject, error.what());
    }
}

} // namespace dicer
