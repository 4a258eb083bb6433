#include "core/verify/window.h"

#include "core/system/buffer.h"
#include "core/system/lookahead.h"
#include "core/verify/packed.h"

#include <algorithm>
#include <array>

namespace dicer {
namespace {

constexpr int64_t most_cell_bytes = 256 * KiB;

// Of the tiles that cover `box` from its corner, visits those that meet `wanted`, with their
// numbers.
void for_each_tile_in(const Box& box, const Shape& tile, const Box& wanted,
                      const std::function<void(const Box&, int64_t)>& visit) {
    const Box both = overlap(box, wanted);
    Box met = both;
    for (size_t d = 0; d < tile.size(); ++d) {
        met.origin[d] = (both.origin[d] - box.origin[d]) / tile[d];
        met.shape[d] = ceil_div(both.end(d) - box.origin[d], tile[d]) - met.origin[d];
    }
    const Box all = whole(grid_shape(box.shape, tile));
    const Shape one(tile.size(), 1);
    for (int64_t n = 0, count = element_count(met.shape); n < count; ++n) {
        const int64_t number = ravel(nth_tile(met, one, n).origin, all);
        visit(nth_tile(box, tile, number), number);
    }
}

} // namespace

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

void share_out_ahead(int64_t count, const Resources& resources, int64_t thread_use,
                     const std::function<Announce()>& make_announce, const MakeWork& make_work) {
    const int threads = threads_within(resources, thread_use);
    if (!make_announce) {
        return share_out(count, threads, make_work);
    }
    const auto walk = [&](Wishes& wishes) {
        const Announce announce = make_announce();
        for (int64_t n = 0; n < count; ++n) {
            wishes.turn(1, [&] { announce(n, wishes); });
        }
    };
    Lookahead ahead(walk, resources.memory - resources.held - process_bytes - remote_bytes -
                              threads * (thread_use + thread_bytes));
    share_out(count, threads, [&] {
        return [&, work = make_work()](int64_t n) { ahead.in_turn(n, 1, [&] { work(n); }); };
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

Window::Window(PlainArray array, const Shape& shape, const Shape& wanted, Resources resources,
               int64_t reserved)
    : array_(std::move(array)),
      tile_(lengthened(array_.block, shape, 4 * MiB / array_.info.type.bytes)),
      cell_(clamp_to(wanted, tile_)), resources_(std::move(resources)) {
    const int64_t width = array_.info.type.bytes;
    for (int64_t& length : cell_) {
        while (length > 1 && element_count(cell_) * width > most_cell_bytes) {
            length = ceil_div(length, 2);
        }
    }
    // The ends of a ragged window's cells are holes, which take no room.
    const int64_t bytes = element_count(shape) * width + tile_count(whole(shape), tile_) *
                                                             tile_count(whole(tile_), cell_) * 4 *
                                                             KiB;
    const int64_t working =
        std::max(reserved, reading_bytes(array_, tile_) + most_cell_bytes) + thread_bytes;
    is_in_memory_ =
        bytes + resources_.threads * working <= resources_.memory - resources_.held - process_bytes;
    resources_.held += is_in_memory_ ? bytes : 0;
    file_ = std::make_shared<const File>(is_in_memory_ ? File::in_memory()
                                                       : File::temporary(resources_.spill_folder));
}

void Window::for_each_cell(
    const Box& box, const Box& wanted,
    const std::function<void(const Box& cell, int64_t offset)>& visit) const {
    const int64_t cells_per_tile = tile_count(whole(tile_), cell_);
    const int64_t cell_bytes = element_count(cell_) * array_.info.type.bytes;
    for_each_tile_in(box, tile_, wanted, [&](const Box& tile, int64_t t) {
        for_each_tile_in(tile, cell_, wanted, [&](const Box& cell, int64_t c) {
            visit(cell, (t * cells_per_tile + c) * cell_bytes);
        });
    });
}

PlainArray Window::load(const Box& box) const {
    const int64_t bytes = array_.info.type.bytes;
    if (is_in_memory_) {
        file_->resize(0); // the last box may have had its holes elsewhere
    }
    std::function<Announce()> make_announce;
    if (array_.scout) {
        make_announce = [&] {
            return [&, scout = array_.scout()](int64_t n, Wishes& wishes) {
                scout(nth_tile(box, tile_, n), wishes);
            };
        };
    }
    share_out_ahead(tile_count(box, tile_), resources_,
                    reading_bytes(array_, tile_) + most_cell_bytes, make_announce, [&] {
                        return [&, read = array_.open(),
                                held = std::make_shared<std::array<Buffer, 2>>()](int64_t n) {
                            const Box tile = nth_tile(box, tile_, n);
                            const Bytes elements =
                                (*held)[0].reserve(element_count(tile.shape) * bytes);
                            read(tile, elements);
                            for_each_cell(box, tile, [&](const Box& cell, int64_t offset) {
                                const Bytes packed =
                                    (*held)[1].reserve(element_count(cell.shape) * bytes);
                                copy_overlap(tile, elements, cell, packed, bytes);
                                file_->write_at(offset, packed);
                            });
                        };
                    });
    const auto open = [this, box, bytes]() -> PlainRead {
        return [this, box, bytes, held = std::make_shared<Buffer>()](const Box& wanted, Bytes out) {
            for_each_cell(box, wanted, [&](const Box& cell, int64_t offset) {
                const Bytes packed = held->reserve(element_count(cell.shape) * bytes);
                file_->read_at(offset, packed);
                copy_overlap(cell, packed, wanted, out, bytes);
            });
        };
    };
    return {.info = array_.info,
            .block = cell_,
            .reader_bytes = most_cell_bytes,
            .open = open,
            .file_of = array_.file_of};
}

} // namespace dicer
