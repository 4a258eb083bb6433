#pragma once

#include "formats/dataset.h"
#include "formats/output.h"

namespace dicer {

// `name` is a path, or "-" for stdin. Input that cannot seek is read as it comes if it is raw;
// otherwise it is first copied to a temporary file in `spill_folder`.
Dataset open_dataset(const std::string& name, const OpenOptions& options, const Path& spill_folder);

// Copies a stream to a temporary file; leaves any other dataset as it is.
Dataset seekable(Dataset dataset);

// For an input that has no options of its own, such as a mask. FILE:ARRAY names one array.
Dataset open_extra(const std::string& name, const Path& spill_folder);

bool is_known_format(const Path& path);

// By `to` if that is given, else by the ending of `name`.
const OutputFormat& output_format(const std::string& name, const std::string& to);

} // namespace dicer
