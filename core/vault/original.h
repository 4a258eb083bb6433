// Opens what an output of a vault is made from, the same way when it is written and when it is
// proved.
#pragma once

#include "core/dataset/context.h"
#include "core/dataset/source_request.h"

#include <string>
#include <vector>

namespace dicer {

// With paths below the tree's root. The first two are as in `ImageSummary`.
struct OriginalName {
    std::string source;
    bool is_series = false;
    std::vector<std::string> files; // all of them, in any order; needed unless one is opened
    bool takes_plate = true;        // if it has wells
};

// `SourceArrays` takes these two, and gives the output's arrays in their order.
struct OpenedOriginal {
    SourceRequest request;
    Container container;
};

OpenedOriginal open_original(const Path& tree, const OriginalName& name, const Context& context);

} // namespace dicer
