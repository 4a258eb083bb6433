#include "formats/hdf5/hdf5_storage.h"

#include "core/verify/packed.h"
#include "formats/hdf5/hdf5_filters.h"
#include "formats/hdf5/hdf5_links.h"
#include "formats/hdf5/linked_files.h"
#include "formats/hdf5/remote_driver.h"

#include <algorithm>
#include <array>

namespace dicer::hdf5 {
namespace {

// The same dataset through dicer's own driver, which sees the addresses that the library reads.
// Asking the library for them takes time in step with the square of the number of chunks.
H5Id reopened_for_watching(const Hdf5Array& array) {
    H5O_info_t info{};
    h5_checked(H5Oget_info2(array.dataset, &info, H5O_INFO_BASIC), array.name);
    const H5Id access = file_access(array.file);
    use_own_driver(access, array.file);
    const H5Id file(H5Fopen(library_name(array.file).c_str(), H5F_ACC_RDONLY, access), array.name);
    return {H5Oopen_by_addr(file, info.addr), array.name};
}

bool is_verbatim(const std::vector<Hdf5Filter>& filters, uint32_t skipped) {
    for (size_t n = 0; n < filters.size(); ++n) {
        if ((skipped >> n & 1U) == 0 && filters[n].id != H5Z_FILTER_FLETCHER32) {
            return false;
        }
    }
    return true;
}

void visit_chunks(const Hdf5Array& array, const H5Id& creation, const VisitRange& visit) {
    const ArrayInfo& info = array.description.info;
    const std::vector<Hdf5Filter> filters = read_filters(creation);
    const H5Id watched = reopened_for_watching(array);
    Buffer unread;
    for (int64_t n = 0, count = tile_count(whole(info.shape), array.block); n < count; ++n) {
        StoredRange range{.file = array.file,
                          .box = nth_tile(whole(info.shape), array.block, n),
                          .big_endian = array.type.stored.big_endian};
        const auto chunk =
            find_stored_chunk(watched, range.box.origin, stored_bound(array.block_bytes()), unread);
        if (!chunk) {
            continue;
        }
        range.offset = chunk->offset;
        if (!is_verbatim(filters, chunk->skipped_filters)) {
            range.compressed_bytes = chunk->size;
            visit(range);
        } else if (!array.type.needs_conversion && chunk->size >= array.block_bytes()) {
            range.strides = packed_strides(array.block, info.type.bytes);
            visit(range);
        }
    }
}

// Empty unless the selection is one box.
std::optional<Box> selected_box(const H5Id& space) {
    std::array<hsize_t, H5S_MAX_RANK> first{};
    std::array<hsize_t, H5S_MAX_RANK> last{};
    if (H5Sget_select_bounds(space, first.data(), last.data()) < 0) {
        return std::nullopt;
    }
    Box box;
    for (int d = 0; d < H5Sget_simple_extent_ndims(space); ++d) {
        if (last.at(d) >= static_cast<hsize_t>(max_array_bytes)) {
            return std::nullopt;
        }
        box.origin.push_back(static_cast<int64_t>(first.at(d)));
        box.shape.push_back(static_cast<int64_t>(last.at(d) - first.at(d)) + 1);
    }
    const bool is_solid =
        !box.shape.empty() && H5Sget_select_npoints(space) == element_count(box.shape);
    return is_solid ? std::optional(box) : std::nullopt;
}

bool lies_within(const Box& inner, const Box& outer) {
    return overlap(inner, outer).shape == inner.shape;
}

bool any_meet(std::vector<Box> boxes) {
    std::ranges::sort(boxes, {}, &Box::origin);
    for (size_t a = 0; a < boxes.size(); ++a) {
        for (size_t b = a + 1; b < boxes.size() && boxes[b].origin[0] < boxes[a].end(0); ++b) {
            if (element_count(overlap(boxes[a], boxes[b]).shape) > 0) {
                return true;
            }
        }
    }
    return false;
}

// Passes on the ranges of `from`, a box of the source, as those of the box `to`. That has the same
// extents, after any leading ones of length 1.
void visit_moved(const Storage& source, const Box& from, const Box& to, const VisitRange& visit) {
    const size_t added = to.shape.size() - from.shape.size();
    source([&](StoredRange range) {
        const Box part = overlap(range.box, from);
        const bool is_mapped = !range.strides.empty();
        if (is_mapped ? element_count(part.shape) == 0 : part.shape != range.box.shape) {
            return;
        }
        Box moved = to;
        for (size_t d = 0; d < part.shape.size(); ++d) {
            moved.origin[added + d] += part.origin[d] - from.origin[d];
            moved.shape[added + d] = part.shape[d];
            range.offset +=
                is_mapped ? (part.origin[d] - range.box.origin[d]) * range.strides[d] : 0;
        }
        range.box = moved;
        range.strides.insert(range.strides.begin(), is_mapped ? added : 0, 0);
        visit(range);
    });
}

// Only if its sources fill separate boxes: where they meet, one hides the other.
void visit_virtual(const Hdf5Array& array, const H5Id& creation, const VisitRange& visit) {
    size_t count = 0;
    h5_checked(H5Pget_virtual_count(creation, &count), array.name);
    std::vector<Box> places;
    for (size_t n = 0; n < count; ++n) {
        const auto place = selected_box(H5Id(H5Pget_virtual_vspace(creation, n), array.name));
        if (!place || !lies_within(*place, whole(array.description.info.shape))) {
            return;
        }
        places.push_back(*place);
    }
    if (any_meet(places)) {
        return;
    }
    for (size_t n = 0; n < count; ++n) {
        const VirtualSource named = virtual_source(creation, n);
        const auto file = named.file == "." ? array.file : find_linked_file(named.file, array.file);
        if (!file || (named.file + named.dataset).find('%') != std::string::npos) {
            continue;
        }
        const auto source = std::make_shared<const Hdf5Array>(
            open_hdf5_array(open_hdf5_file(*file), named.dataset));
        const ArrayInfo& info = source->description.info;
        const H5Id selection(H5Pget_virtual_srcspace(creation, n), array.name);
        const auto from = H5Sget_select_type(selection) == H5S_SEL_ALL ? whole(info.shape)
                                                                       : selected_box(selection);
        const Shape& to = places[n].shape;
        if (from && from->shape.size() == info.rank() && info.rank() <= to.size() &&
            H5Tequal(source->type.in_memory, array.type.in_memory) > 0 &&
            element_count(from->shape) == element_count(to) &&
            std::equal(from->shape.rbegin(), from->shape.rend(), to.rbegin())) {
            visit_moved(hdf5_storage(source), *from, places[n], visit);
        }
    }
}

} // namespace

Storage hdf5_storage(std::shared_ptr<const Hdf5Array> array) {
    const ArrayInfo& info = array->description.info;
    if (array->offset) {
        return flat_storage(
            array->file, info.shape,
            strided_layout(info.shape, packed_strides(info.shape, info.type.bytes), *array->offset),
            array->type.stored.big_endian);
    }
    return [array = std::move(array)](const VisitRange& visit) {
        const auto lock = lock_hdf5();
        const H5Id creation(H5Dget_create_plist(array->dataset), array->name);
        if (H5Pget_layout(creation) == H5D_CHUNKED) {
            visit_chunks(*array, creation, visit);
        } else if (H5Pget_layout(creation) == H5D_VIRTUAL) {
            visit_virtual(*array, creation, visit);
        }
    };
}

} // namespace dicer::hdf5
