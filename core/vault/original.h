// Opens what an output of a vault is made from, the same way when it is written and when it is
// proved.
#pragma once

#include "core/dataset/context.h"
#include "core/dataset/source_request.h"

#include <string>
#include <string_view>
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

// Whether a folder of the tree is, or lies in, a store such as a Zarr that has not been emptied.
// There a chunk's absence stands for values, so a file that has left must not come back.
bool is_part_of_store(const Path& tree, std::string_view folder, const FormatTable& formats);

} // namespace dicer
