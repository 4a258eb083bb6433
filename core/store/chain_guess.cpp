#include "core/store/chain_guess.h"

#include <algorithm>
#include <cstdlib>
#include <utility>

namespace dicer {
namespace {

constexpr int64_t link_bytes = 8 * KiB; // a header with its tables
constexpr int64_t most_guessed_links = 16;
constexpr int64_t most_guess_margin = 128 * KiB;

} // namespace

std::vector<ChainGuess::Span> ChainGuess::after_read(int64_t offset, bool was_fetched) {
    // Readers look back at links that they have passed.
    if (std::abs(offset - last_) < 2 * link_bytes || (offset < last_ && was_fetched)) {
        return {};
    }
    const int64_t step = offset - std::exchange(last_, offset);
    const int64_t miss = std::abs(step - std::exchange(step_, step));
    if (step < 0 || miss > step / 8) {
        spread_ = depth_ = guessed_until_ = 0;
        return {};
    }
    spread_ = std::max(miss, spread_ - spread_ / 8);
    depth_ = std::clamp<int64_t>(was_fetched ? depth_ + 2 : depth_ / 2, 2, most_guessed_links);
    guessed_until_ = was_fetched ? std::max(guessed_until_, offset) : offset;
    std::vector<Span> spans;
    int64_t bytes_ahead = 0;
    for (int64_t n = 1; n <= depth_; ++n) {
        const int64_t margin =
            std::min({KiB + spread_ * n * (n + 1) / 2, step / 16, most_guess_margin});
        bytes_ahead += 2 * margin + link_bytes;
        if (const int64_t place = offset + n * step;
            place > guessed_until_ + step / 2 && bytes_ahead <= most_bytes_ahead) {
            spans.push_back({place - margin, place + margin + link_bytes});
            guessed_until_ = place;
        }
    }
    return spans;
}

} // namespace dicer
