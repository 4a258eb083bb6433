#include "formats/raw/raw_margins.h"

#include "formats/raw/raw_header.h"

#include <algorithm>
#include <functional>
#include <mutex>
#include <numeric>
#include <optional>
#include <utility>

namespace dicer::raw {
namespace {

constexpr int64_t margins_in_memory = 64 * KiB;

// Reads from `offset` on within the header and the trailer of a frame, as if they were adjacent.
using ReadFraming = std::function<void(int64_t frame, int64_t offset, Bytes out)>;

std::vector<Margin> framing_margins(const FlatHeader& header, const ReadFraming& read) {
    const Framing& framing = header.framing;
    const Shape& shape = header.description.info.shape;
    const Shape frames(shape.begin(), shape.end() - framing.rank);
    std::vector<Margin> all;
    const auto add = [&](std::string_view name, int64_t offset, int64_t bytes) {
        const ReadMargin read_one = [=, steps = packed_strides(frames, 1)](const Shape& point,
                                                                           Bytes out) {
            read(std::inner_product(steps.begin(), steps.end(), point.begin(), int64_t{0}), offset,
                 out);
        };
        if (bytes > 0) {
            all.push_back({.name = std::string(name),
                           .bytes = bytes,
                           .axes = c_order(frames.size()),
                           .open = [read_one] { return ReadMargin(read_one); }});
        }
    };
    add(headers_name, 0, framing.header);
    add(trailers_name, framing.header, framing.trailer);
    return all;
}

// One thread adds to it, and any may read what it has.
class MarginLog {
public:
    MarginLog(const FlatHeader& header, Path folder)
        : framing_(header.framing), frame_bytes_(framed_bytes(header)),
          position_(-first_frame(header)), folder_(std::move(folder)) {}

    void note(ConstBytes bytes) {
        const int64_t start = std::exchange(position_, position_ + std::ssize(bytes));
        const auto take = [&](int64_t from, int64_t count) {
            const int64_t first = std::clamp(from, start, position_);
            const ConstBytes part =
                bytes.subspan(first - start, std::clamp(from + count, start, position_) - first);
            found_.insert(found_.end(), part.begin(), part.end());
        };
        const std::scoped_lock lock(mutex_);
        for (int64_t frame = std::max<int64_t>(0, start) / frame_bytes_ * frame_bytes_;
             frame < position_; frame += frame_bytes_) {
            take(frame, framing_.header);
            take(frame + frame_bytes_ - framing_.trailer, framing_.trailer);
        }
        if (std::ssize(found_) >= most_in_memory_) {
            spill();
        }
    }

    // What has not come reads as zeros.
    void read(int64_t frame, int64_t offset, Bytes out) const {
        const int64_t at = frame * framing_.bytes() + offset;
        const std::scoped_lock lock(mutex_);
        const int64_t in_file = std::clamp<int64_t>(size_ - at, 0, std::ssize(out));
        if (in_file > 0) {
            file_->read_at(at, out.first(in_file));
        }
        const Bytes rest = out.subspan(in_file);
        const ConstBytes held =
            std::span(found_).subspan(std::clamp<int64_t>(at - size_, 0, std::ssize(found_)));
        std::ranges::fill(rest, std::byte{0});
        copy_bytes(held.first(std::min(held.size(), rest.size())), rest);
    }

private:
    void spill() {
        try {
            if (!file_) {
                file_ = File::temporary(folder_);
            }
            file_->write_at(size_, found_);
            size_ += std::ssize(found_);
            found_.clear();
        } catch (const SystemError&) {
            // An error here would lose the frames in memory. The output is on the same disk, and
            // its failure ends the stream in good order.
            most_in_memory_ += margins_in_memory;
        }
    }

    Framing framing_;
    int64_t frame_bytes_;
    int64_t position_; // from the first frame
    Path folder_;
    mutable std::mutex mutex_;
    std::optional<File> file_;
    int64_t size_ = 0;
    std::vector<std::byte> found_; // they follow the file's
    int64_t most_in_memory_ = margins_in_memory;
};

} // namespace

Margins file_margins(const FlatHeader& header, const std::shared_ptr<const File>& file) {
    if (header.framing.bytes() == 0) {
        return nullptr;
    }
    const auto read = [file, framing = header.framing, first = first_frame(header),
                       frame_bytes = framed_bytes(header)](int64_t frame, int64_t offset,
                                                           Bytes out) {
        const int64_t between = offset < framing.header ? 0 : frame_bytes - framing.bytes();
        file->read_at(first + frame * frame_bytes + between + offset, out);
    };
    return margins_of(framing_margins(header, read));
}

std::vector<Margin> log_margins(StreamInput& input, const FlatHeader& header) {
    if (header.framing.bytes() == 0) {
        return {};
    }
    const auto log = std::make_shared<MarginLog>(header, input.spill_folder);
    input.read = [log, read = std::move(input.read)](Bytes out) {
        const size_t got = read(out);
        log->note(out.first(got));
        return got;
    };
    return framing_margins(
        header, [log](int64_t frame, int64_t offset, Bytes out) { log->read(frame, offset, out); });
}

} // namespace dicer::raw
