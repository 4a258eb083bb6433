#pragma once

#include "formats/blob/descriptor.h"

namespace dicer {

// As the user typed them. Empty means not given.
struct ViewRequest {
    std::string source;
    std::string destination;
    std::string level;
    std::string reshape;
    std::string dtype;
    std::string layout;
    std::string chunk;
    std::string axes;
    std::string select;
    bool overwrite = false;
};

// Writes one more descriptor for the source's storage, which it only looks at.
Blob write_view(const ViewRequest& request);

} // namespace dicer
