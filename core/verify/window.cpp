#include "core/verify/window.h"

#include "core/system/buffer.h"
#include "core/verify/packed.h"

#include <algorithm>

namespace dicer {

void share_out(int64_t count, int threads, const MakeWork& make_work) {
    std::atomic<int64_t> next = 0;
    run_on_threads(static_cast<int>(std::min<int64_t>(threads, count)), [&] {
        try {
            const auto work = make_work();
            for (int64_t n = next++; n < count; n = next++) {
                work(n);
            }
        } catch (...) {
            next = count;
            throw;
        }
    });
}

Shape lengthened(Shape tile, const Shape& shape, int64_t elements) {
    tile = clamp_to(std::move(tile), shape);
    for (size_t d = tile.size(); d-- > 0;) {
        while (tile[d] < shape[d] && 2 * element_count(tile) <= elements) {
            tile[d] = std::min(2 * tile[d], shape[d]);
        }
    }
    return tile;
}

int64_t reading_bytes(const PlainArray& array, const Shape& tile) {
    return array.reader_bytes +
           checked_product(element_count(tile), array.info.type.bytes + array.bytes_per_element);
}

int threads_within(const Resources& resources, int64_t bytes) {
    const int64_t count =
        (resources.memory - resources.held - process_bytes) / (bytes + thread_bytes);
    if (count < 1) {
        fail_for_memory(resources.memory, resources.held + process_bytes + bytes + thread_bytes);
    }
    return static_cast<int>(std::min<int64_t>(count, resources.threads));
}

Window::Window(PlainArray array, const Shape& shape, Resources resources, int64_t reserved)
    : array_(std::move(array)),
      tile_(lengthened(array_.block, shape, 4 * MiB / array_.info.type.bytes)),
      resources_(std::move(resources)) {
    const int64_t bytes = element_count(shape) * array_.info.type.bytes;
    const int64_t working = std::max(reserved, reading_bytes(array_, tile_)) + thread_bytes;
    const bool fits =
        bytes + resources_.threads * working <= resources_.memory - resources_.held - process_bytes;
    file_ = std::make_shared<const File>(fits ? File::in_memory()
                                              : File::temporary(resources_.spill_folder));
}

PlainArray Window::load(const Box& box) const {
    const int64_t bytes = array_.info.type.bytes;
    share_out(
        tile_count(box, tile_), threads_within(resources_, reading_bytes(array_, tile_)), [&] {
            return [&, read = array_.open(), held = std::make_shared<Buffer>()](int64_t n) {
                const Box tile = nth_tile(box, tile_, n);
                const Bytes elements = held->reserve(element_count(tile.shape) * bytes);
                read(tile, elements);
                for_each_common_run(tile, box, [&](int64_t from, int64_t to, int64_t count) {
                    file_->write_at(to * bytes, elements.subspan(from * bytes, count * bytes));
                });
            };
        });
    const int64_t before_origin = ravel(Shape(box.shape.size(), 0), box) * bytes;
    PlainArray loaded = plain_flat(
        array_.info, file_,
        strided_layout(array_.info.shape, packed_strides(box.shape, bytes), before_origin), false);
    loaded.file_of = array_.file_of;
    return loaded;
}

} // namespace dicer
