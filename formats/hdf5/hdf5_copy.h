// Both ends of --codec copy: a dataset's chunks as they are stored, and which ones HDF5 can take.
#pragma once

#include "core/pipeline/copy/copying.h"
#include "core/pipeline/copy/stored_chunks.h"
#include "formats/hdf5/hdf5_array.h"

#include <functional>
#include <memory>

namespace dicer::hdf5 {

// Null unless it is chunked.
std::function<StoredChunks()> hdf5_chunks(const std::shared_ptr<const Hdf5Array>& array);

// Fails with the reason.
LevelCopy fit_to_hdf5(const ChunkForm& form, Checksum wanted);

// The filters of a level of the output, whether it is copied or not.
Codec level_codec(const Target& target, size_t level);

} // namespace dicer::hdf5
