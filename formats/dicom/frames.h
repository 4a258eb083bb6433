#pragma once

#include "formats/dicom/pixel_format.h"

#include <optional>
#include <string_view>
#include <vector>

namespace dicer::dicom {

// One picture of a file, which must outlive it.
struct Frame {
    const DataSet* set = nullptr;
    size_t number = 0;
    ByteRange bytes;   // if they are encapsulated, whole items
    int lead_bits = 0; // in those bytes, that belong to the frame before

    // Its own value, or else that of its file.
    std::string_view text_at(size_t index) const;
    std::string_view text(Keyword keyword) const { return text_at(keyword.index); }
    std::vector<double> numbers(Keyword keyword) const { return numbers_in(text(keyword)); }
    std::optional<double> value(Keyword keyword) const { return first_number(text(keyword)); }
};

// In millimetres along y and x, from the first tag that says. Empty if none does.
std::vector<double> pixel_spacing(const Frame& frame);

int64_t stated_frame_count(const DataSet& set);
// Those that the file has in whole, up to its stated count.
std::vector<Frame> frames_of(const DataSet& set, const PixelFormat& format);

} // namespace dicer::dicom
