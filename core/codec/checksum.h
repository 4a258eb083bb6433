#pragma once

#include "core/array/shape.h"

namespace dicer {

uint32_t crc32c_of(ConstBytes bytes);
// HDF5's form: big-endian 16-bit words, and sums that fold their carries back in.
uint32_t fletcher32_of(ConstBytes bytes);
// The CRC of zip and gzip, carried on from the bytes before.
uint32_t zip_crc32_of(uint32_t so_far, ConstBytes bytes);

} // namespace dicer
