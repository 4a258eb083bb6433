#pragma once

#include "formats/dataset.h"
#include "formats/output.h"

namespace dicer {

// `name` is a path, a series, or "-" for stdin. Input that cannot seek is read as it comes if it is
// raw; otherwise it is first copied to a temporary file .
Dataset open_dataset(const std::string& name, OpenOptions options, const Resources& resources);
// The same, but never as a series.
Dataset open_file(const std::string& name, const OpenOptions& options);
bool is_series_member(const std::string& path);
// The .img of a NIfTI header, or the descriptor of a blob.
bool is_second_of_pair(const std::string& path);

// Copies a stream to a temporary file; leaves any other dataset as it is.
Dataset seekable(Dataset dataset);

// For an input that has no options of its own, such as a mask. FILE:ARRAY names one array.
Dataset open_extra(const std::string& name, const Resources& resources);

bool is_known_format(const Path& path);

// By `to` if that is given, else by the ending of `name`.
const OutputFormat& output_format(const std::string& name, const std::string& to);

} // namespace dicer
