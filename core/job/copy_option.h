// What --codec copy adds to a conversion.
#pragma once

#include "core/job/conversion.h"
#include "core/pipeline/copy/copying.h"
#include "core/pipeline/copy/stored_chunks.h"

#include <memory>
#include <optional>

namespace dicer {

// Fails if the rest of the request rules it out. Has the source keep its levels if they may be
// wanted.
void prepare_copy(ConvertRequest& request, const FormatTable& formats);

// Fails if the array's chunks cannot be copied. Null without --codec copy, and for one of several
// arrays that has no chunks at all.
std::shared_ptr<const ChunkOffer> offer_chunks(const Conversion& job, size_t number,
                                               const OpenedArray& array);
// Once all are offered. Says which arrays are encoded instead, and fails if they all would be.
void note_uncopied(Conversion& job);

// For one of the outputs of --split.
std::shared_ptr<const ChunkOffer> without_split_axis(const ChunkOffer& offer);

// One level of an array, with the axes as the output has them.
Dataset copied_level(const Conversion& job, size_t number, const OpenedArray& array, size_t level);
// Under --split, those of `count` outputs from the `first` on.
StoredChunks chunks_to_copy(const Dataset& level, std::optional<int64_t> first, int64_t count);

} // namespace dicer
