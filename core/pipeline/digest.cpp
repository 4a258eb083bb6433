#include "core/pipeline/digest.h"

#include "core/array/layout.h"
#include "core/codec/hash.h"
#include "core/pipeline/stack_source.h"

#include <algorithm>

namespace dicer {
namespace {

// Deals runs of bytes out to its hashes in turn.
struct FrameHashes {
    int64_t frame_bytes;
    int64_t run_bytes;
    std::vector<Xxh3> hashes;
    std::vector<StreamDigest> at_last_frame;
    int64_t hashed = 0;

    void deal(ConstBytes bytes) {
        while (!bytes.empty()) {
            const auto size = std::min(std::ssize(bytes), run_bytes - hashed % run_bytes);
            hashes[hashed / run_bytes % std::ssize(hashes)].update(bytes.first(size));
            hashed += size;
            bytes = bytes.subspan(size);
        }
    }

    void note_frame() {
        for (size_t n = 0; n < hashes.size(); ++n) {
            at_last_frame[n].xxh3_128 = hashes[n].text();
        }
    }

    void update(ConstBytes bytes) {
        const auto past_frame = static_cast<size_t>((hashed + std::ssize(bytes)) % frame_bytes);
        if (past_frame < bytes.size()) {
            deal(bytes.first(bytes.size() - past_frame));
            note_frame();
            bytes = bytes.last(past_frame);
        }
        deal(bytes);
    }
};

} // namespace

std::function<std::vector<StreamDigest>()> attach_digest(Source& stream,
                                                         std::optional<size_t> split) {
    const ArrayInfo& info = stream.info;
    const auto count = static_cast<size_t>(split ? info.shape[*split] : 1);
    const AxisOrder order = (split ? without_axis(stream.access, *split) : stream.access).order;
    auto state = std::make_shared<FrameHashes>(FrameHashes{
        info.bytes() / info.shape[info.growing_axis.value_or(0)],
        count > 1 ? packed_strides(info.shape, info.type.bytes, stream.access.order)[*split]
                  : max_array_bytes,
        std::vector<Xxh3>(count), std::vector(count, StreamDigest{"", order})});
    state->note_frame();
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
    return [state] { return state->at_last_frame; };
}

} // namespace dicer
