#include "core/store/chain_guess.h"

#include "core/array/shape.h"

#include <algorithm>
#include <cstdlib>
#include <utility>

namespace dicer {
namespace {

constexpr int64_t link_bytes = 8 * KiB; // a header with its tables
constexpr int64_t most_guessed_links = 16;
constexpr int64_t most_guess_margin = 64 * KiB;

} // namespace

std::vector<ChainGuess::Span> ChainGuess::after_read(int64_t offset, bool was_fetched) {
    // Readers look back at links that they have passed.
    if (std::abs(offset - last_) < 2 * link_bytes || (offset < last_ && was_fetched)) {
        return {};
    }
    const int64_t step = offset - last_;
    const int64_t miss = steps_ > 0 ? std::abs(step - (last_ - first_) / steps_) : step;
    const int64_t before = std::exchange(last_, offset);
    if (step < 0 || miss > step / 8) {
        first_ = before;
        steps_ = step < 0 ? 0 : 1;
        spread_ = depth_ = guessed_until_ = 0;
        return {};
    }
    const int64_t mean = (offset - first_) / ++steps_;
    spread_ = std::max(miss, spread_ - spread_ / 8);
    depth_ = std::clamp<int64_t>(was_fetched ? depth_ + 2 : depth_ / 2, 2, most_guessed_links);
    guessed_until_ = was_fetched ? std::max(guessed_until_, offset) : offset;
    std::vector<Span> spans;
    for (int64_t n = 1; n <= depth_; ++n) {
        if (const int64_t place = offset + n * mean; place > guessed_until_ + mean / 2) {
            const int64_t margin =
                std::min({KiB + spread_ * (n + 1), mean / 16, most_guess_margin});
            spans.push_back({place - margin, place + margin + link_bytes});
            guessed_until_ = place;
        }
    }
    return spans;
}

} // namespace dicer
