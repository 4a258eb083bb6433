#pragma once

#include "core/pipeline/source.h"
#include "core/verify/verify.h"
#include "formats/description.h"

namespace dicer {

// An array whose headers have been read, with the two separate ways to its elements.
struct Dataset {
    Description description;
    std::function<Source()> source;
    std::function<PlainArray()> plain;
    // Set if there is more to check in an output of this format than that its elements read.
    std::function<Stored()> stored;
    // Set for a stream. Once it has been read, returns what was wrong with its length, if anything.
    std::function<std::string()> finish_stream;
    // Set for a stream, which has no `plain`. Copies it to a temporary file, and opens that.
    std::function<Dataset()> spool;
};

struct Probe {
    Path path;
    std::string head;  // the first KiB of a file; empty for a folder
    std::string array; // --array
};

struct SourceFormat {
    bool (*recognises)(const Probe& probe);
    Dataset (*open)(const Path& path, const OpenOptions& options);
};

} // namespace dicer
