#pragma once

#include "core/dataset/description.h"
#include "core/dataset/storage.h"
#include "core/pipeline/source.h"
#include "core/verify/stream_witness.h"
#include "core/verify/verify.h"

namespace dicer {

struct StoredChunks;

// An array whose headers have been read, with the two separate ways to its elements.
struct Dataset {
    Description description;
    std::function<Source()> source;
    std::function<PlainArray()> plain;
    // Set if there is more to check in an output of this format than that its elements read.
    std::function<StoredOutput()> as_output;
    // Set for a stream. Once it has been read, returns what was wrong with its length, if anything.
    std::function<std::string()> finish_stream;
    // Set for a stream, which has no `plain`. Copies it to a temporary file, and opens that.
    std::function<Dataset()> spool;
    // Set for a stream: how `verify` gets at its bytes while the converter reads them.
    std::optional<StreamTap> tap;
    // Set if it knows where its files keep the elements.
    Storage storage;
    // Set if its elements lie in chunks that --codec copy may be able to move; if not, it fails
    // with the reason. Whatever changes or moves the elements of a dataset must reset it.
    std::function<StoredChunks()> chunks;
};

// Copies a stream to a temporary file; leaves any other dataset as it is.
inline Dataset seekable(Dataset dataset) {
    return dataset.spool ? dataset.spool() : std::move(dataset);
}

} // namespace dicer
