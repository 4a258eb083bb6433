#include "formats/dicom/frames.h"

#include <algorithm>
#include <cmath>

namespace dicer::dicom {
namespace {

std::vector<Frame> packed_frames(const DataSet& set, const PixelFormat& format, int64_t count) {
    const ByteRange all = set.pixels->range;
    const int64_t word_bits = format.has_swapped_bytes ? 16 : 8;
    std::vector<Frame> frames;
    for (int64_t n = 0; n < count; ++n) {
        const int64_t first = n * format.frame_bits();
        const int64_t start = first / word_bits * word_bits;
        const int64_t end = round_up(first + format.frame_bits(), word_bits);
        if (end / 8 > all.size) {
            break;
        }
        frames.push_back({.set = &set,
                          .number = frames.size(),
                          .bytes = {all.offset + start / 8, (end - start) / 8},
                          .lead_bits = static_cast<int>(first - start)});
    }
    return frames;
}

// The table of offsets may be empty or wrong, but each codec marks the start of a picture.
std::vector<Frame> encapsulated_frames(const DataSet& set, const PixelFormat& format,
                                       int64_t count) {
    const PixelData& pixels = *set.pixels;
    const bool is_one_each = format.compression == Compression::none ||
                             format.compression == Compression::rle ||
                             (std::ssize(pixels.fragments) == count && !pixels.is_cut);
    std::vector<Frame> frames;
    for (const Fragment& fragment : pixels.fragments) {
        if (fragment.item.size == item_header_bytes && frames.empty()) {
            continue;
        }
        if (frames.empty() || fragment.starts_picture ||
            (is_one_each && count > 1 && fragment.item.size > item_header_bytes)) {
            frames.push_back({.set = &set, .number = frames.size(), .bytes = fragment.item});
        } else {
            frames.back().bytes.size += fragment.item.size;
        }
    }
    if (pixels.is_cut && !is_one_each && !frames.empty() && !pixels.ends_with_picture) {
        frames.pop_back();
    }
    frames.resize(std::min<size_t>(frames.size(), count));
    return frames;
}

} // namespace

std::string_view Frame::text_at(size_t index) const {
    const std::string_view own =
        number < set->per_frame.size() ? set->per_frame[number].text_at(index) : "";
    return own.empty() ? set->attributes.text_at(index) : own;
}

int64_t stated_frame_count(const DataSet& set) {
    const std::string_view text = set.attributes.text("NumberOfFrames");
    const double count = text.empty() ? 1 : first_number(text).value_or(-1);
    if (count < 0 || count != std::floor(count)) {
        damaged("{} is damaged: its NumberOfFrames is no count", set.name);
    }
    if (count > static_cast<double>(max_frames)) {
        fail("{} has more frames than the limit of {}", set.name, max_frames);
    }
    return std::max<int64_t>(1, static_cast<int64_t>(count));
}

std::vector<Frame> frames_of(const DataSet& set, const PixelFormat& format) {
    const int64_t count = stated_frame_count(set);
    return format.is_encapsulated ? encapsulated_frames(set, format, count)
                                  : packed_frames(set, format, count);
}

} // namespace dicer::dicom
