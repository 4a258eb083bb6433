// The record, called `dicer`, that marks an output as dicer's own in Zarr, HDF5 and TIFF.
#pragma once

#include "core/dataset/description.h"

namespace dicer {

inline constexpr int record_version = 1;

// Working files: a folder beside DST.partial, with this ending, and one inside it.
inline constexpr std::string_view scratch_suffix = ".tree";
inline constexpr std::string_view progress_folder = ".dicer-progress";

// Null unless the attributes hold such a record. Fails if a later release wrote it.
const Json& dicer_record(const Json& attributes);

// Its entries for the axes and channels, where the format has no place of its own for them all.
Json calibration_json(const ArrayInfo& info);
void read_calibration_json(const Json& record, ArrayInfo& info);

// Its entries for where the values came from.
Json origin_json(const Metadata& metadata, const std::optional<StreamDigest>& digest);
std::optional<StreamDigest> recorded_digest(const Json& record, size_t rank);
// An output passes on what it kept of its own source.
void keep_recorded_metadata(Description& description, const Json& record);

} // namespace dicer
