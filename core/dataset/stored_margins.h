// What the formats that hold margins have in common: their chunks, and the way back from those.
#pragma once

#include "core/codec/codec.h"
#include "core/dataset/dataset.h"
#include "core/dataset/margins.h"

#include <functional>
#include <string>

namespace dicer {

// What storing an image's margins may hold: a chunk, its encoded form, and the reader's.
int64_t margin_writer_bytes(const Margins& margins);

// The axis of the margin's array along which it may grow. Its chunks do not depend on that extent.
size_t leading_axis(const Margin& margin, const ArrayInfo& image);
Shape margin_chunk(const Margin& margin, const ArrayInfo& image);

// Visits the padded and encoded chunks of the part of `array` that is in `box`, which starts at a
// corner of one. Returns their number.
int64_t encode_margin(const PlainArray& array, const Box& box, const Shape& chunk,
                      const Codec& codec,
                      const std::function<void(const Box& part, ConstBytes encoded)>& store);

// Gives one of dicer's outputs the margins that its record lists, and has `verify` check those too.
// One that is lost or damaged does not keep the image from being read.
void attach_margins(Dataset& image, const std::vector<RecordedMargin>& recorded,
                    const std::function<Dataset(const std::string& path)>& open_array);

} // namespace dicer
