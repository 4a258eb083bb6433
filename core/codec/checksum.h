#pragma once

#include "core/array/shape.h"

namespace dicer {

uint32_t crc32c(ConstBytes bytes);
// HDF5's form: big-endian 16-bit words, and sums that fold their carries back in.
uint32_t fletcher32(ConstBytes bytes);
// The CRC of zip and gzip, carried on from the bytes before.
uint32_t zip_crc32(uint32_t so_far, ConstBytes bytes);

} // namespace dicer
