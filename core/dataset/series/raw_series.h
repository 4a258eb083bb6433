// Raw data under a pattern such as 'cam{c}': named pipes that are read side by side, or files that
// hold what such pipes sent.
#pragma once

#include "core/dataset/context.h"
#include "core/dataset/source_request.h"

#include <optional>
#include <string>

namespace dicer {

// Empty unless the pattern stands for pipes. The frames come first, and then the pattern's axes.
std::optional<Container> open_pipe_series(const std::string& name, const OpenOptions& options,
                                          const Context& context);

// Whether --axes names the axes of each pipe or file of `stored`, and not those of the whole.
bool names_member_axes(const SourceRequest& request, const Description& stored);
// With those names, and the axes in the order that pipes have.
Dataset with_member_axes(Dataset stored, const RawOptions& member);

} // namespace dicer
