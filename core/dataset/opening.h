// From a name to a container.
#pragma once

#include "core/dataset/context.h"

namespace dicer {

// `name` is a path, a URL, a series, or "-" for stdin. Input that cannot seek is read as it comes
// if it is raw; otherwise it is first copied to a temporary file.
Container open_container(const std::string& name, const OpenOptions& options,
                         const Context& context);
// The same, but never as a series.
Container open_file(const std::string& name, const OpenOptions& options, const Context& context);

// Fails if the container needs a choice, after showing what there is to choose from.
void require_choice_made(const Container& container, bool may_take_all, const Context& context);

// An input that has no options of its own, such as a mask. FILE:ARRAY names one array.
Dataset open_extra(const std::string& name, const Context& context);

} // namespace dicer
