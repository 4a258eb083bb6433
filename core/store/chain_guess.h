#pragma once

#include "core/array/shape.h"

#include <cstdint>
#include <vector>

namespace dicer {

// A chain of headers, such as a TIFF's directories, tells only where the next one is, so each would
// wait for the server. Where they lie about equally far apart, this guesses where the next few are.
class ChainGuess {
public:
    static constexpr int64_t most_bytes_ahead = MiB;

    struct Span {
        int64_t offset = 0;
        int64_t end = 0;
    };

    // For each small read, with whether its bytes had been asked for. Returns what is worth
    // fetching.
    std::vector<Span> after_read(int64_t offset, bool was_fetched);

private:
    int64_t last_ = 0;
    int64_t step_ = 0;   // to that link. Sizes drift, so the last step tells more than the mean.
    int64_t spread_ = 0; // how far a step has lately been from the one before
    int64_t depth_ = 0;  // how many links ahead to guess, which follows the guesses' success
    int64_t guessed_until_ = 0;
};

} // namespace dicer
