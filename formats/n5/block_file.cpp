#include "formats/n5/block_file.h"

#include "core/dataset/header_fields.h"

#include <algorithm>

namespace dicer::n5 {

void BlockFile::read_header() {
    constexpr uint16_t counted_mode = 1; // its extents are followed by a count of elements
    const size_t rank = array_.info.rank();
    const size_t extents_end = 4 + 4 * rank;
    std::string head(std::min<size_t>(object_->size, extents_end + 4), '\0');
    object_->read_at(0, std::as_writable_bytes(std::span(head)));
    const HeaderFields fields{.bytes = head, .big_endian = true};
    const uint16_t mode = head.size() < 2 ? 0 : fields.number<uint16_t>(0);
    if (mode > counted_mode) {
        damaged("its mode is {}, and not that of a block of numbers", mode);
    }
    header_bytes_ = static_cast<int64_t>(extents_end) + (mode == counted_mode ? 4 : 0);
    if (object_->size < header_bytes_) {
        damaged("it ends inside its header");
    }
    if (fields.number<uint16_t>(2) != rank) {
        damaged("it has {} axes, and its dataset {}", fields.number<uint16_t>(2), rank);
    }
    shape_.resize(rank);
    for (size_t d = 0; d < rank; ++d) {
        shape_[d] = fields.number<uint32_t>(extents_end - 4 * (d + 1));
    }
    if (!std::ranges::equal(shape_, array_.block, std::less_equal{}) ||
        std::ranges::min(shape_) == 0) {
        damaged("its shape {} does not fit blocks of {}", to_text(shape_), to_text(array_.block));
    }
    if (mode == counted_mode && fields.number<uint32_t>(extents_end) != element_count(shape_)) {
        damaged("it is a block of varying length, which is no array");
    }
    const int64_t size = element_count(shape_) * array_.info.type.bytes;
    const int64_t stored = object_->size - header_bytes_;
    // lz4-java may put a header before every 64 bytes.
    if (array_.packing == Packing::raw ? stored != size : stored > stored_bound(size + size / 3)) {
        damaged("it holds {} bytes where its shape needs {}", stored, size);
    }
}

bool BlockFile::open(const std::string& key) {
    if (key != key_) {
        key_.clear();
        object_ = array_.store->open(key);
        if (object_) {
            concerning(array_.store->name(key), [&] { read_header(); });
        }
        key_ = key;
    }
    return object_.has_value();
}

Bytes BlockFile::elements() {
    const int64_t size = object_->size - header_bytes_;
    const Bytes stored =
        stored_.reserve(std::max(size, stored_bound(array_.block_bytes()))).first(size);
    return concerning(array_.store->name(key_), [&] {
        object_->read_at(header_bytes_, stored);
        if (array_.packing == Packing::raw) {
            return stored;
        }
        const Bytes plain = plain_.reserve(array_.block_bytes())
                                .first(element_count(shape_) * array_.info.type.bytes);
        unpacker_.unpack(array_.packing, stored, plain);
        return plain;
    });
}

int64_t block_file_bytes(const N5Array& array) {
    return decoder_bytes(array.block_bytes()) + unpacker_bytes(array.packing, array.block_bytes());
}

} // namespace dicer::n5
