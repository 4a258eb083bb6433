#include "formats/raw/pipe_set.h"

#include "core/array/error.h"
#include "core/system/buffer.h"
#include "core/system/resources.h"
#include "formats/raw/read_ahead.h"

#include <poll.h>

#include <algorithm>
#include <chrono>
#include <optional>

namespace dicer::raw {
namespace {

// Writers that keep step make each other wait only briefly, and that is not worth a second copy.
constexpr int turn_patience_milliseconds = 2;
constexpr int64_t read_ahead_bytes = MiB;
// When the stream has ended, the other writers may be about to close their pipes, or may never
// stop.
constexpr int closing_patience_milliseconds = 1000;
constexpr double most_closing_seconds = 3;
constexpr int64_t most_closing_bytes = GiB;

struct Lane {
    Inlet inlet;
    ReadAhead ahead;
    int64_t received = 0; // from the pipe
    int64_t taken = 0;    // of those
    bool has_ended = false;

    // Empty if nothing has come within `patience`.
    std::optional<size_t> receive(Bytes out, int patience) {
        const std::optional<size_t> got = has_ended ? size_t{0} : inlet.read_some(out, patience);
        has_ended = got == size_t{0};
        received += static_cast<int64_t>(got.value_or(0));
        return got;
    }
};

class PipeSet {
public:
    PipeSet(const std::vector<std::string>& paths, const Turns& turns,
            std::shared_ptr<Intake> intake, const Path& spill_folder)
        : turns_(turns), intake_(std::move(intake)) {
        lanes_.reserve(paths.size());
        for (const std::string& path : paths) {
            lanes_.push_back(
                {.inlet = {std::make_shared<const File>(open_without_waiting(path)), intake_},
                 .ahead = ReadAhead(spill_folder)});
        }
    }

    size_t read(Bytes out) {
        size_t done = 0;
        while (done < out.size() && !has_ended_) {
            const size_t got =
                read_turn(lane_at(position_), within_turn(position_, out.subspan(done)));
            position_ += static_cast<int64_t>(got);
            done += got;
            has_ended_ = got == 0;
        }
        return done;
    }

    int64_t waiting() const {
        int64_t end = INT64_MAX;
        for (size_t n = 0; n < lanes_.size(); ++n) {
            end = std::min(end, first_gap(n, lanes_[n].inlet.waiting()));
        }
        return std::max<int64_t>(0, end - position_);
    }

    // The bytes begin with the last frame that was read from, and each goes back to its own pipe.
    void keep(ConstBytes bytes) {
        if (!kept_to_) {
            kept_to_ =
                std::max<int64_t>(0, position_ - 1) / turns_.frame_bytes * turns_.frame_bytes;
        }
        while (!bytes.empty()) {
            const ConstBytes own = within_turn(*kept_to_, bytes);
            intake_->keep(lane_at(*kept_to_).inlet.name(), own);
            *kept_to_ += std::ssize(own);
            bytes = bytes.subspan(own.size());
        }
    }

    // Each pipe's leftover bytes then go on where its last whole frame ends.
    void keep_rest() {
        const auto start = std::chrono::steady_clock::now();
        keep_read_ahead();
        for (int64_t taken = 0; taken < most_closing_bytes &&
                                seconds_since(start) < most_closing_seconds &&
                                read_ahead(nullptr, closing_patience_milliseconds);) {
            taken += keep_read_ahead();
        }
    }

    std::string imbalance() const {
        const auto [shortest, longest] = std::ranges::minmax_element(lanes_, {}, &Lane::received);
        if (shortest->received == longest->received) {
            return "";
        }
        const int64_t sent = std::max<int64_t>(0, shortest->received - turns_.skip);
        return fmt::format("{} ended after {} frame(s), and {} had sent {} bytes more",
                           shortest->inlet.name(), sent / turns_.turn_bytes, longest->inlet.name(),
                           longest->received - shortest->received);
    }

private:
    Lane& lane_at(int64_t offset) {
        return lanes_[static_cast<size_t>(offset / turns_.turn_bytes) % lanes_.size()];
    }

    template <class Span> Span within_turn(int64_t offset, Span bytes) const {
        return bytes.first(
            std::min(std::ssize(bytes), turns_.turn_bytes - offset % turns_.turn_bytes));
    }

    // Where the first turn begins that this pipe could not fill with so many more bytes.
    int64_t first_gap(size_t number, int64_t more) const {
        const int64_t bytes = std::max<int64_t>(0, lanes_[number].received + more - turns_.skip);
        return (bytes / turns_.turn_bytes * std::ssize(lanes_) + static_cast<int64_t>(number)) *
               turns_.turn_bytes;
    }

    // Whether a pipe has ended without its part of the frame that is being read.
    bool is_frame_lost() const {
        return std::ranges::any_of(c_order(lanes_.size()), [&](size_t n) {
            return lanes_[n].has_ended &&
                   first_gap(n, 0) / turns_.frame_bytes <= position_ / turns_.frame_bytes;
        });
    }

    // 0 at the stream's end.
    size_t read_turn(Lane& lane, Bytes out) {
        while (lane.taken < turns_.skip) {
            if (take(lane, out.first(std::min(std::ssize(out), turns_.skip - lane.taken))) == 0) {
                return 0;
            }
        }
        return take(lane, out);
    }

    size_t take(Lane& lane, Bytes out) {
        std::optional<size_t> got = lane.ahead.take(out);
        if (got == size_t{0}) {
            got = lane.receive(out, turn_patience_milliseconds);
        }
        while (!got) {
            if (is_frame_lost()) {
                return 0;
            }
            read_ahead(&lane, -1);
            got = lane.receive(out, 0);
        }
        lane.taken += static_cast<int64_t>(*got);
        return *got;
    }

    // Waits for any pipe, and sets aside a piece of each that has one, but for `wanted`. Returns
    // false if all have ended, or are silent for longer than `patience`.
    bool read_ahead(const Lane* wanted, int patience) {
        std::vector<pollfd> watched;
        for (const Lane& lane : lanes_) {
            watched.push_back({lane.has_ended ? -1 : lane.inlet.descriptor(), POLLIN, 0});
        }
        watched.push_back({intake_ ? intake_->stop_descriptor() : -1, POLLIN, 0});
        if (std::ranges::all_of(lanes_, &Lane::has_ended) ||
            poll(watched.data(), watched.size(), patience) == 0) {
            return false;
        }
        const Bytes room = piece_.reserve(read_ahead_bytes);
        for (size_t n = 0; n < lanes_.size(); ++n) {
            if (Lane& lane = lanes_[n];
                &lane != wanted && (watched[n].revents | watched.back().revents) != 0) {
                lane.ahead.add(room.first(lane.receive(room, 0).value_or(0)));
            }
        }
        return true;
    }

    // Returns how many bytes there were.
    int64_t keep_read_ahead() {
        int64_t count = 0;
        const Bytes room = piece_.reserve(read_ahead_bytes);
        for (Lane& lane : lanes_) {
            while (const size_t got = lane.ahead.take(room)) {
                const int64_t skipped =
                    std::clamp<int64_t>(turns_.skip - lane.taken, 0, static_cast<int64_t>(got));
                lane.taken += static_cast<int64_t>(got);
                count += static_cast<int64_t>(got);
                if (intake_) {
                    intake_->keep(lane.inlet.name(), room.first(got).subspan(skipped));
                }
            }
        }
        return count;
    }

    Turns turns_;
    std::shared_ptr<Intake> intake_;
    std::vector<Lane> lanes_;
    int64_t position_ = 0;
    bool has_ended_ = false;
    std::optional<int64_t> kept_to_;
    Buffer piece_;
};

} // namespace

StreamInput pipes_in_turn(const std::vector<std::string>& paths, const Turns& turns,
                          const std::shared_ptr<Intake>& intake, const Path& spill_folder) {
    const auto pipes = std::make_shared<PipeSet>(paths, turns, intake, spill_folder);
    return {.name = fmt::format("the stream of {} to {}", paths.front(), paths.back()),
            .read = [pipes](Bytes out) { return pipes->read(out); },
            .keep_rest = [pipes] { pipes->keep_rest(); },
            .waiting = [pipes] { return pipes->waiting(); },
            .keep = [pipes](ConstBytes bytes) { pipes->keep(bytes); },
            .imbalance = [pipes] { return pipes->imbalance(); },
            .intake = intake,
            .spill_folder = spill_folder};
}

} // namespace dicer::raw
