// What becomes of frame headers and trailers where the output has no place for them.
#pragma once

#include "core/job/conversion.h"

#include <string>

namespace dicer {

void note_unplaced_margins(Conversion& job);

// A stream's cannot be had again, so each goes to a file beside the output called `name`. That
// takes the place of an older one only if it `replaces`.
void store_unplaced_margins(const ConvertRequest& request, const Context& context,
                            const Margins& margins, const ArrayInfo& image, const std::string& name,
                            bool replaces);
// Such files follow an output that gets another name.
void move_margin_files(const std::string& from, const std::string& to, bool replaces);

} // namespace dicer
