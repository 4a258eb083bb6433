#pragma once

#include "core/dataset/pieces/piece_table.h"
#include "formats/dicom/pixel_format.h"

namespace dicer::dicom {

// How the bytes of a frame become its elements, in an array of `rank` axes.
PieceForm frame_form(const PixelFormat& format, int lead_bits, size_t rank);

} // namespace dicer::dicom
