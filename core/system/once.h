#pragma once

#include <future>
#include <utility>

namespace dicer {

// A value that is made by the first thread to ask for it. The others wait, and all of them get the
// same value or the same exception.
template <class Make> auto made_on_demand(Make make) {
    return [result = std::async(std::launch::deferred, std::move(make)).share()]() -> const auto& {
        return std::as_const(result).get();
    };
}

} // namespace dicer
