#include "formats/dicom/frames.h"

#include <algorithm>
#include <cmath>
#include <set>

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

// The size of a pixel in the regions of an ultrasound picture that show tissue, if they agree.
std::vector<double> ultrasound_spacing(const Frame& frame) {
    constexpr double centimetres = 3;
    const std::vector<double> x_units = frame.numbers("PhysicalUnitsXDirection");
    const std::vector<double> y_units = frame.numbers("PhysicalUnitsYDirection");
    const std::vector<double> x = frame.numbers("PhysicalDeltaX");
    const std::vector<double> y = frame.numbers("PhysicalDeltaY");
    std::set<std::vector<double>> found;
    if (y_units.size() == x_units.size() && x.size() == x_units.size() && y.size() == x.size()) {
        for (size_t n = 0; n < x.size(); ++n) {
            if (x_units[n] == centimetres && y_units[n] == centimetres) {
                found.insert({10 * std::abs(y[n]), 10 * std::abs(x[n])});
            }
        }
    }
    return found.size() == 1 ? *found.begin() : std::vector<double>{};
}

} // namespace

std::string_view Frame::text_at(size_t index) const {
    const std::string_view own =
        number < set->per_frame.size() ? set->per_frame[number].text_at(index) : "";
    return own.empty() ? set->attributes.text_at(index) : own;
}

std::vector<double> pixel_spacing(const Frame& frame) {
    for (const std::vector<double>& spacing :
         {frame.numbers("PixelSpacing"), frame.numbers("ImagerPixelSpacing"),
          frame.numbers("NominalScannedPixelSpacing"), ultrasound_spacing(frame)}) {
        if (!spacing.empty() && spacing.front() > 0) {
            return spacing;
        }
    }
    return {};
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
