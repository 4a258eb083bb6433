#pragma once

#include "core/dataset/description.h"
#include "core/dataset/entry.h"

namespace dicer {

// Programs that export slides, and scanners that dicer does not know, do not mark a photograph of
// the label as such. They only call it so, and these two go by that.

// By the name that the image has within its file.
bool is_named_as_slide_label(const Entry& entry, const ArrayInfo& info);
// Also by its metadata and, if it has colours, by its file's name.
bool may_show_slide_label(const Entry& entry, const Description& image, const Path& file);

} // namespace dicer
