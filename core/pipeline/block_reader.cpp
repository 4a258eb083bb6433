#include "core/pipeline/block_reader.h"

namespace dicer {

BlockReader::BlockReader(Shape block, std::vector<std::byte> fill)
    : block_(std::move(block)), fill_(std::move(fill)), copier_(std::ssize(fill_)) {}

void BlockReader::read(const Box& box, const View& out) {
    for (const Box& part : blocks_in(box, block_)) {
        const Shape index = block_index(part.origin, block_);
        if (index != held_index_) {
            held_index_.clear();
            held_ = decode(index);
            held_index_ = index;
        }
        const View target = out.from(part.origin, box.origin);
        if (held_.data == nullptr) {
            fill_box(part.shape, target, fill_);
            continue;
        }

        copier_.copy(part.shape, held_.from(part.origin, scaled(index, block_)), target);
    }
}

} // namespace dicer
