#pragma once

#include "formats/blob/descriptor.h"
#include "formats/dataset.h"
#include "formats/output.h"

namespace dicer {

bool is_blob(const Probe& probe);
Dataset open_blob(const Path& path, const OpenOptions& options);

Dataset blob_dataset(const Blob& blob, size_t level, const std::shared_ptr<const File>& file);

// Where one part of a level lies: its payloads or elements, or else its selectors.
Layout part_layout(const Blob& blob, size_t level, bool selectors);

bool is_blob_output(const Path& path, bool finished);
Output prepare_blob(const OutputRequest& request);

// The payloads, if there are any, and then the selectors. Empty for a plain type.
std::vector<Field> blob_fields(const ElementType& type);

} // namespace dicer
