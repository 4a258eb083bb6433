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

struct SourceFormat {
    // `head` is the first KiB of a file, and empty for a folder.
    bool (*recognises)(const Path& path, std::string_view head);
    Dataset (*open)(const Path& path, const OpenOptions& options);
};

} // namespace dicer
