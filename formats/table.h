#pragma once

#include "formats/dataset.h"
#include "formats/output.h"

namespace dicer {

// `name` is a path, or "-" for stdin. Input that cannot seek is read as it comes if it is raw;
// otherwise it is first copied to a temporary file in `spill_folder`.
Dataset open_dataset(const std::string& name, const OpenOptions& options, const Path& spill_folder);

// The same, but never a stream.
Dataset open_seekable(const std::string& name, const OpenOptions& options,
                      const Path& spill_folder);

// By `to` if that is given, else by the ending of `name`.
const OutputFormat& output_format(const std::string& name, const std::string& to);

} // namespace dicer
