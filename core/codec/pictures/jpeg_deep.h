#pragma once

#include "core/codec/pictures/pictures.h"

namespace dicer {

// `decode_jpeg` for a frame that is lossless, or has 12 bits.
void decode_deep_jpeg(ConstBytes stream, const PictureShape& expected, Bytes out,
                      StoredColours colours, ConstBytes tables);

} // namespace dicer
