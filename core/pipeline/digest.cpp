#include "core/pipeline/digest.h"

#include "core/codec/hash.h"

namespace dicer {
namespace {

struct FrameHash {
    int64_t frame_bytes;
    int64_t hashed = 0;
    Xxh3 hash;
    std::string at_last_frame = hash.text();

    void update(ConstBytes bytes) {
        hashed += std::ssize(bytes);
        const auto past_frame = static_cast<size_t>(hashed % frame_bytes);
        if (past_frame < bytes.size()) {
            hash.update(bytes.first(bytes.size() - past_frame));
            at_last_frame = hash.text();
            bytes = bytes.last(past_frame);
        }
        hash.update(bytes);
    }
};

} // namespace

std::function<StreamDigest()> attach_digest(Source& stream) {
    const int64_t frames = stream.info.shape[stream.info.growing_axis.value_or(0)];
    auto state = std::make_shared<FrameHash>(FrameHash{stream.info.bytes() / frames});
    stream.open = [inner = stream, state](ElementKernels& kernels) {
        return make_reader(
            [inner, reader = inner.open(kernels), state](const Box& box, const View& out) {
                reader->read(box, out);
                // A sequential source is read in slabs, which are packed in their slots.
                const Box present = intersection(box, whole(current_shape(inner)));
                state->update({out.data, static_cast<size_t>(element_count(present.shape) *
                                                             inner.info.type.bytes)});
            });
    };
    return [state, order = stream.access.order] {
        return StreamDigest{state->at_last_frame, order};
    };
}

} // namespace dicer
