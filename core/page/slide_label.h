#pragma once

#include "core/dataset/description.h"
#include "core/dataset/entry.h"

namespace dicer {

// Whether an image that its format does not list as a slide's photograph is called one all the
// same: by its own name or metadata or, if it has colours, by its file's name. Scanners that dicer
// does not know, and programs that export slides, leave no other sign.
bool may_show_slide_label(const Entry& entry, const Description& image, const Path& file);

} // namespace dicer
