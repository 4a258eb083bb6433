#include "core/pipeline/digest.h"

#include "core/codec/frame_hashes.h"
#include "core/kernels/element_kernels.h"

#include <memory>

namespace dicer {

std::function<std::vector<StreamDigest>()> attach_digest(Source& stream,
                                                         std::optional<size_t> split) {
    const auto state = std::make_shared<FrameHashes>(stream.info, stream.access.order, split);
    stream.open = [inner = stream, state](ElementKernels&) {
        return make_reader(
            [inner, reader = inner.open(host_kernels()), state](const Box& box, const View& out) {
                reader->read(box, out);
                // A sequential source is read in slabs, which are packed in their slots.
                const Box present = intersection(box, whole(current_shape(inner)));
                state->update({out.data, static_cast<size_t>(element_count(present.shape) *
                                                             inner.info.type.bytes)});
            });
    };
    return [state] { return state->digests(); };
}

} // namespace dicer
