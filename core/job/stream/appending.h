// --append: the output's last chunks are made again, from the frames that they hold and the new
// ones. All other files stay as they are.
#pragma once

#include "core/dataset/extension.h"
#include "core/job/conversion.h"

#include <functional>
#include <memory>

namespace dicer {

// How an output goes on after its first `kept` frames.
struct Continuation {
    int64_t kept = 0;
    ArrayInfo info;  // of all the frames
    Margins margins; // likewise
    Access access;
    Output output;
    // Makes all the frames of the new ones. Of the old ones, only those that the sink wants read.
    std::function<Source(Source more)> join;
};

Continuation continuation(const Extension& output, int64_t kept, const ArrayInfo& more,
                          const Margins& margins, const Access& access, const Resources& resources);

// The frames of `first`, and then those of `second`, which may be a stream.
Source concatenated(const Source& first, Source second, size_t axis);

// Fails if the request cannot append. Null if there is no output yet, and so it just writes one.
std::shared_ptr<const Extension> open_extension(const ConvertRequest& request);
// The source with the output's axes. Fails if its frames do not fit.
Dataset fitted_frames(Dataset source, const ArrayInfo& output, const std::string& name);
// Empty unless the options would choose a layout.
std::string unused_layout_notice(const ConvertRequest& request);

// Gives the folder `copy` the same files as `original`, as hard links where there are any.
void share_files(const Path& original, const Path& copy);

} // namespace dicer
