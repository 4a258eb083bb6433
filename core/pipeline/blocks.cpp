#include "core/pipeline/blocks.h"

#include "core/codec/blosc_parts.h"
#include "core/codec/decoder.h"
#include "core/kernels/shuffle.h"
#include "core/pipeline/flat_io.h"

#include <algorithm>

namespace dicer {
namespace {

class BlockReader : public Reader {
public:
    BlockReader(std::unique_ptr<BlockList> blocks, const ElementType& type, Value fill)
        : blocks_(std::move(blocks)), type_(type), fill_(std::move(fill)), copier_(type.bytes),
          flat_(type) {}

    void read(const Box& box, const View& out) override {
        if (blocks_->has_gaps()) {
            fill_box(box.shape, out, fill_);
        }
        blocks_->locate(box, [&](const Block& block) {
            const Box part = intersection(block.box, box);
            try {
                read_part(block, part, out.from(part.origin, box.origin));
            } catch (const Damage& damage) {
                const std::string name = blocks_->name_of(block);
                damaged("{}{}{}", name, name.empty() ? "" : ": ", damage.what());
            }
        });
    }

private:
    void read_part(const Block& block, const Box& part, const View& out) {
        if (const auto* uncompressed = std::get_if<UncompressedBytes>(&block.bytes)) {
            Box within = part;
            std::ranges::transform(part.origin, block.box.origin, within.origin.begin(),
                                   std::minus{});
            flat_.read(reading_from(uncompressed->file),
                       strided_layout(block.box.shape, block.strides, uncompressed->offset),
                       block.big_endian, within, out);
        } else if (const auto* rows = std::get_if<BloscRows>(&block.bytes)) {
            read_rows(block, *rows, part, out);
        } else if (const ConstBytes elements = decoded(block); elements.empty()) {
            fill_box(part.shape, out, fill_);
        } else {
            const ConstView all{elements.data(), block.strides};
            copier_.copy(part.shape, all.from(part.origin, block.box.origin), out);
        }
    }

    void read_rows(const Block& block, const BloscRows& frame, const Box& part, const View& out) {
        hold(block, [&] { frame_parts_.open(frame.object, bytes_in(block)); });
        const int64_t start = offset_of(block.box.origin, block.strides);
        for (const Box& rows :
             Tiling(part, frame.sheet, order_of(block.strides), block.box.origin)) {
            const int64_t first = offset_of(rows.origin, block.strides) - start;
            const int64_t size = span_bytes(rows.shape, type_.bytes, block.strides);
            const ConstBytes elements = frame_parts_.decode(first, first + size);
            copier_.copy(rows.shape, {&elements[first], block.strides},
                         out.from(rows.origin, part.origin));
        }
    }

    // Empty if the block is absent.
    ConstBytes decoded(const Block& block) {
        hold(block, [&] {
            decoded_ = fetch_and_decode(block);
            swap_bytes(decoded_, block.big_endian ? word_bytes(type_) : 1);
        });
        return decoded_;
    }

    Bytes fetch_and_decode(const Block& block) {
        const int64_t size = bytes_in(block);
        if (const auto* fetch = std::get_if<OpaqueFetch>(&block.bytes)) {
            const FetchedBytes fetched = (*fetch)();
            return fetched.bytes.empty()
                       ? Bytes()
                       : decoder_.decode_exactly(fetched.filters, fetched.bytes, size);
        }
        const auto* encoded = std::get_if<EncodedBytes>(&block.bytes);
        if (encoded == nullptr) {
            return {};
        }
        // Room for any block of this size, so that the buffer need not grow again.
        const int64_t most = std::max(size, encoded->most_bytes);
        const Bytes stored = stored_.reserve(std::max(stored_bound(most), encoded->object.size))
                                 .first(encoded->object.size);
        encoded->object.read_at(0, stored);
        if (encoded->most_bytes == 0) {
            return decoder_.decode_exactly(encoded->filters, stored, size);
        }
        const Bytes padded = decoder_.decode(encoded->filters, stored, most);
        if (std::ssize(padded) < size) {
            damaged("it holds {} bytes where its shape needs {}", padded.size(), size);
        }
        return padded.first(size);
    }

    // Successive boxes often lie in one block, which is then loaded only once.
    template <class Load> void hold(const Block& block, const Load& load_block) {
        if (block.box.origin != held_corner_ || block.number != held_number_) {
            held_corner_.clear();
            load_block();
            held_corner_ = block.box.origin;
            held_number_ = block.number;
        }
    }

    int64_t bytes_in(const Block& block) const {
        return element_count(block.box.shape) * type_.bytes;
    }

    std::unique_ptr<BlockList> blocks_;
    ElementType type_;
    Value fill_;
    BoxCopier copier_;
    FlatReader flat_;
    Buffer stored_;
    Decoder decoder_;
    BloscParts frame_parts_;
    Shape held_corner_;
    int64_t held_number_ = 0;
    Bytes decoded_;
};

} // namespace

Source block_source(ArrayInfo info, Access access, Value fill,
                    std::function<std::unique_ptr<BlockList>()> list_blocks) {
    auto open = [type = info.type, fill = std::move(fill),
                 list_blocks = std::move(list_blocks)](ElementKernels&) {
        return std::make_unique<BlockReader>(list_blocks(), type, fill);
    };
    return {.info = std::move(info), .access = std::move(access), .open = std::move(open)};
}

} // namespace dicer
