#pragma once

#include "formats/czi/czi_document.h"

namespace dicer::czi {

// Fails, unless `lenient`, if the image lacks planes because its run stopped early. Planes that
// were never meant to be taken get a notice.
void check_planes(const Document& document, const Image& image, bool lenient,
                  Description& description);

} // namespace dicer::czi
