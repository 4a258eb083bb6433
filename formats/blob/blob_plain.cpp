#include "formats/blob/blob_plain.h"

#include "core/system/buffer.h"
#include "core/verify/packed.h"
#include "core/verify/plain_recipe.h"
#include "core/verify/plain_union.h"
#include "core/verify/window.h"

#include <algorithm>
#include <numeric>

namespace dicer::blob {
namespace {

using Form = BlobLayout::Kind;

int64_t major_k_slot(int64_t i, int64_t j, int64_t rows, int64_t c0) {
    return (j / c0 * ceil_div(rows, 16) + i / 16) * 16 * c0 + i % 16 * c0 + j % c0;
}

// Each layout's formula, as the manual gives it.
int64_t slot_of(const BlobLevel& level, int64_t slot_size, Shape point) {
    Shape shape = level.shape;
    const Shape& given = level.layout.parameters;
    switch (level.layout.kind) {
    case Form::row_major:
        return ravel(point, whole(shape));
    case Form::col_major:
        return ravel({point.rbegin(), point.rend()}, whole({shape.rbegin(), shape.rend()}));
    case Form::strided:
        return std::inner_product(point.begin(), point.end(), given.begin(), int64_t{0});
    case Form::chunked: {
        Shape chunk = point;
        std::ranges::transform(point, given, chunk.begin(), std::divides{});
        return ravel(chunk, whole(grid_shape(shape, given))) * element_count(given) +
               ravel(point, {scaled(chunk, given), given});
    }
    default:
        break;
    }
    const size_t row = shape.size() - 2;
    if (level.layout.kind == Form::major_mn) {
        std::swap(point[row], point[row + 1]);
        std::swap(shape[row], shape[row + 1]);
    }
    const int64_t c0 = 32 / slot_size;
    const int64_t within = major_k_slot(point[row], point[row + 1], shape[row], c0);
    const int64_t matrix = round_up(shape[row], 16) * round_up(shape[row + 1], c0);
    point.resize(row);
    return ravel(point, whole(shape)) * matrix + within;
}

// The formula is linear within a tile and from tile to tile, so a few values of it give the rest.
Layout probed_layout(const BlobLevel& level, int64_t slot_size, int64_t bytes, int64_t offset) {
    const size_t rank = level.shape.size();
    Layout layout{offset, clamp_to(level.shape, level.shape), Shape(rank), Shape(rank)};
    if (level.layout.kind == Form::chunked) {
        layout.tile = level.layout.parameters;
    } else if (level.layout.is_padded()) {
        layout.tile[rank - (level.layout.kind == Form::major_k ? 1 : 2)] = 32 / slot_size;
    }
    for (size_t d = 0; d < rank; ++d) {
        Shape point(rank, 0);
        point[d] = 1;
        layout.strides[d] = slot_of(level, slot_size, point) * bytes;
        point[d] = layout.tile[d];
        layout.tile_strides[d] = slot_of(level, slot_size, point) * bytes;
    }
    return layout;
}

// The payloads or the elements, or else the selectors.
PlainArray plain_part(const Blob& blob, size_t number, bool selectors,
                      const std::shared_ptr<const File>& file) {
    const BlobLevel& level = blob.levels[number];
    const ElementType& type = blob.info.type;
    const ElementType part = selectors        ? ElementType{}
                             : is_union(type) ? ElementType{Kind::opaque, slot_bytes(type)}
                                              : type;
    return plain_flat(make_array_info(level.shape, part), file,
                      probed_layout(level, slot_bytes(type), part.bytes,
                                    selectors ? level.selector_offset : level.offset),
                      blob.big_endian);
}

int64_t count_not_fill(const PlainArray& array, const Value& fill) {
    const Box all = whole(array.info.shape);
    const int64_t bytes = array.info.type.bytes;
    const Shape tile = lengthened(array.block, all.shape, 2 * MiB / bytes);
    const PlainRead read = array.open();
    Buffer buffer;
    int64_t count = 0;
    for (int64_t n = 0, tiles = tile_count(all, tile); n < tiles; ++n) {
        const Box box = nth_tile(all, tile, n);
        const Bytes elements = buffer.reserve(element_count(box.shape) * bytes);
        read(box, elements);
        count += count_unlike(elements, fill);
    }
    return count;
}

// Whatever is not fill among all the slots, and is no element, is in the padding.
int64_t count_dirty_padding(const Blob& blob, size_t number, bool selectors,
                            const std::shared_ptr<const File>& file) {
    const BlobLevel& level = blob.levels[number];
    const PlainArray elements = plain_part(blob, number, selectors, file);
    const Shape slots{slot_count(level.layout, level.shape, blob.info.type)};
    if (slots[0] == element_count(level.shape)) {
        return 0;
    }
    const ElementType& type = elements.info.type;
    const Value fill = is_union(blob.info.type) ? zero_value(type) : blob.fill;
    const Layout packed =
        strided_layout(slots, {type.bytes}, selectors ? level.selector_offset : level.offset);
    return count_not_fill(plain_flat(make_array_info(slots, type), file, packed, false), fill) -
           count_not_fill(elements, fill);
}

std::vector<std::string> audit_padding(const Blob& blob, const std::shared_ptr<const File>& file) {
    std::vector<std::string> faults;
    for (size_t level = 0; level < blob.levels.size(); ++level) {
        for (const bool selectors : {false, true}) {
            const bool exists =
                selectors ? is_union(blob.info.type) : slot_bytes(blob.info.type) > 0;
            if (const int64_t dirty =
                    exists ? count_dirty_padding(blob, level, selectors, file) : 0;
                dirty > 0) {
                faults.push_back(
                    fmt::format("{}: {} {} in the padding of level {} are not the fill value",
                                file->name(), dirty, selectors ? "selector(s)" : "slot(s)", level));
            }
        }
    }
    return faults;
}

} // namespace

PlainArray blob_plain(const Blob& blob, size_t level, const std::shared_ptr<const File>& file) {
    const ElementType& type = blob.info.type;
    std::vector<PlainArray> payloads;
    if (slot_bytes(type) > 0) {
        payloads.push_back(plain_part(blob, level, false, file));
    }
    PlainArray array = is_union(type) ? plain_union(plain_part(blob, level, true, file), payloads,
                                                    stored_alternatives(type))
                                      : payloads[0];
    if (!blob.window.empty()) {
        array = plain_selected(std::move(array), blob.window);
    }
    array.info = level_info(blob, level);
    return array;
}

StoredOutput blob_stored(const Blob& blob, const std::shared_ptr<const File>& file) {
    StoredOutput stored{.rule = blob.pyramid, .unchecked = {"checksums: a blob has none"}};
    for (size_t level = 0; level < blob.levels.size(); ++level) {
        stored.levels.push_back(blob_plain(blob, level, file));
    }
    if (blob.is_view) {
        stored.unchecked.emplace_back("padding: a view does not own its storage");
    } else {
        stored.audit = [blob, file] { return audit_padding(blob, file); };
    }
    return stored;
}

} // namespace dicer::blob
