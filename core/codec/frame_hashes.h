#pragma once

#include "core/array/array_info.h"
#include "core/array/pyramid.h"
#include "core/codec/hash.h"

#include <optional>
#include <vector>

namespace dicer {

// Hashes an array whose elements come with their axes nested in `order`, a frame after another. It
// makes one hash, or one for each index of `split`, without that axis.
class FrameHashes {
public:
    FrameHashes(const ArrayInfo& info, const AxisOrder& order, std::optional<size_t> split);

    void update(ConstBytes bytes);
    // Of the whole frames so far.
    const std::vector<StreamDigest>& digests() const { return at_last_frame_; }

private:
    void deal(ConstBytes bytes);
    void note_frame();

    int64_t frame_bytes_;
    int64_t run_bytes_ = max_array_bytes; // that go to one hash, before the next has its turn
    std::vector<Xxh3> hashes_;
    std::vector<StreamDigest> at_last_frame_;
    int64_t hashed_ = 0;
};

} // namespace dicer
