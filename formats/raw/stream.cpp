#include "formats/raw/stream.h"

#include "core/pipeline/flat_io.h"

#include <fcntl.h>

#include <algorithm>
#include <atomic>

namespace dicer::raw {
namespace {

// A pipe of frames, read by offset as long as the offsets ascend.
class Stream {
public:
    Stream(std::shared_ptr<const File> input, const FlatHeader& header)
        : input_(std::move(input)), skip_(header.layout.offset),
          frame_bytes_(header.layout.strides[0]), info_(header.description.info),
          frames_(info_.shape[0]) {
        fcntl(input_->descriptor(), F_SETPIPE_SZ, MiB); // fewer switches between the two ends
    }

    int64_t frames() const { return frames_; }

    void listen(StreamListener listener) { listener_ = std::move(listener); }

    void read_at(int64_t offset, Bytes out) {
        if (offset < position_ && !ended_) {
            fail("{} cannot be read backwards", input_->name());
        }
        const bool had_ended = ended_;
        skip_to(offset);
        const size_t got = take(out);
        std::ranges::fill(out.subspan(got), std::byte{0});
        if (ended_ && !had_ended) {
            // A frame of which all that was selected has come may be stored already.
            frames_ = std::max(frame_at(position_), std::min(frame_at(offset), frames_begun_));
        }
        frames_begun_ = frame_at(offset + std::ssize(out) - 1) + 1;
    }

    std::string finish() {
        const int64_t declared = info_.shape[0];
        const int64_t end = skip_ + declared * frame_bytes_;
        if (!info_.open_ended) {
            skip_to(end + 1);
        }
        if (position_ > end) {
            fail("{} has more than the {} bytes that shape {} of {} needs; check --shape and "
                 "--dtype, or make the first extent auto",
                 input_->name(), end, to_text(info_.shape), type_name(info_.type));
        }
        if (position_ == 0) {
            return input_->name() + " is empty";
        }
        const int64_t left_over =
            position_ < skip_ ? position_ : (position_ - skip_) % frame_bytes_;
        if (ended_ && left_over > 0) {
            return fmt::format("{} ended inside a frame of {} bytes, with {} bytes left over",
                               input_->name(), frame_bytes_, left_over);
        }
        if (!info_.open_ended && position_ < end) {
            return fmt::format("{} ended after {} of {} frames ({} of {} bytes)", input_->name(),
                               frame_at(position_), declared, position_, end);
        }
        return "";
    }

private:
    int64_t frame_at(int64_t offset) const {
        return std::max<int64_t>(0, offset - skip_) / frame_bytes_;
    }

    size_t take(Bytes out) {
        const size_t got = ended_ ? 0 : input_->read(out);
        if (listener_) {
            listener_(position_, out.first(got));
        }
        position_ += static_cast<int64_t>(got);
        ended_ = ended_ || got < out.size();
        return got;
    }

    void skip_to(int64_t offset) {
        while (!ended_ && position_ < offset) {
            take(discarded_.reserve(std::min(offset - position_, 64 * KiB)));
        }
    }

    std::shared_ptr<const File> input_;
    int64_t skip_;
    int64_t frame_bytes_;
    ArrayInfo info_;
    std::atomic<int64_t> frames_;
    int64_t frames_begun_ = 0;
    int64_t position_ = 0;
    bool ended_ = false;
    Buffer discarded_;
    StreamListener listener_;
};

} // namespace

Dataset open_stream(std::shared_ptr<const File> input, FlatHeader header) {
    if (header.description.info.bytes() == 0) {
        fail("--shape {} has no elements", to_text(header.description.info.shape));
    }
    header.description.info.growing_axis = 0;
    const auto stream = std::make_shared<Stream>(std::move(input), header);
    const auto make_source = [header, stream] {
        const ReadAt read_at = [stream](int64_t offset, Bytes out) {
            stream->read_at(offset, out);
        };
        Source source =
            flat_source(header.description.info, read_at, header.layout, header.big_endian);
        source.access.sequential = true;
        source.access.seek_bytes = 0;
        source.frames = [stream] { return stream->frames(); };
        return source;
    };
    const ArrayInfo& info = header.description.info;
    const StreamTap tap{
        .listen = [stream](StreamListener listener) { stream->listen(std::move(listener)); },
        .info = info,
        .layout = header.layout,
        .big_endian = header.big_endian,
        .recipe = make_recipe({}, info),
        .order = c_order(info.rank())};
    return {.description = header.description,
            .source = make_source,
            .finish_stream = [stream] { return stream->finish(); },
            .tap = tap};
}

} // namespace dicer::raw
