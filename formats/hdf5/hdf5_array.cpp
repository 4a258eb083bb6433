#include "formats/hdf5/hdf5_array.h"

#include "core/array/text.h"
#include "core/codec/codec.h"
#include "formats/hdf5/hdf5_links.h"

#include <algorithm>

namespace dicer {
namespace {

constexpr H5Z_filter_t blosc_filter = 32001;
constexpr H5Z_filter_t zstd_filter = 32015;

Shape shape_of(const H5Id& dataset) {
    const H5Id space(H5Dget_space(dataset), "its shape");
    std::array<hsize_t, H5S_MAX_RANK> extents{};
    const int rank =
        h5_checked(H5Sget_simple_extent_dims(space, extents.data(), nullptr), "its shape");
    if (H5Sget_simple_extent_type(space) == H5S_NULL) {
        fail("it holds no data");
    }
    return rank == 0 ? Shape{1} : Shape(extents.begin(), extents.begin() + rank);
}

struct NamedFilter {
    H5Z_filter_t id;
    std::string name;
    std::optional<Filter> own; // if dicer can undo it without the library
};

NamedFilter read_filter(const H5Id& creation, unsigned number, int64_t element_bytes) {
    std::array<unsigned, 16> values{};
    size_t value_count = values.size();
    std::array<char, 128> name{};
    const H5Z_filter_t id =
        h5_checked(H5Pget_filter2(creation, number, nullptr, &value_count, values.data(),
                                  name.size(), name.data(), nullptr),
                   "its filters");
    switch (id) {
    case H5Z_FILTER_DEFLATE:
        return {id, fmt::format("gzip:{}", values[0]), Filter::zlib};
    case H5Z_FILTER_SHUFFLE:
        return {id, "shuffle",
                values[0] == element_bytes ? std::optional(Filter::shuffle) : std::nullopt};
    case H5Z_FILTER_FLETCHER32:
        return {id, "fletcher32", Filter::fletcher32};
    case blosc_filter:
        return {id, "blosc", Filter::blosc};
    case zstd_filter:
        return {id, "zstd", Filter::zstd};
    default:
        return {id, name[0] != 0 ? name.data() : std::to_string(id), std::nullopt};
    }
}

void read_chunking(Hdf5Array& array, const H5Id& creation) {
    Description& description = array.description;
    std::array<hsize_t, H5S_MAX_RANK> extents{};
    const int rank = h5_checked(H5Pget_chunk(creation, H5S_MAX_RANK, extents.data()), "its chunks");
    array.block = description.chunk = Shape(extents.begin(), extents.begin() + rank);
    if (array.block.size() != description.info.rank() || element_count(array.block) == 0) {
        damaged("its chunks do not fit its shape");
    }
    if (element_count(array.block) > max_chunk_bytes / description.info.type.bytes) {
        fail("its chunks are past the limit of {}", size_text(max_chunk_bytes));
    }
    std::vector<NamedFilter> filters;
    std::vector<std::string> names;
    for (int n = 0; n < H5Pget_nfilters(creation); ++n) {
        filters.push_back(
            read_filter(creation, static_cast<unsigned>(n), description.info.type.bytes));
        names.push_back(filters.back().name);
    }
    description.codec = names.empty() ? "none" : join(names, "+");
    unsigned options = 0; // may leave the edge chunks unfiltered
    H5Pget_chunk_opts(creation, &options);
    const bool is_direct =
        options == 0 && !array.type.needs_conversion &&
        std::ranges::all_of(filters, [](const auto& f) { return f.own.has_value(); });
    if (is_direct) {
        array.filters.emplace();
    }
    for (const NamedFilter& filter : filters) {
        if (is_direct) {
            array.filters->push_back(*filter.own);
        } else if (H5Zfilter_avail(filter.id) <= 0) {
            fail("its filter '{}' (number {}) needs a plugin; set HDF5_PLUGIN_PATH to a folder "
                 "that has it",
                 filter.name, filter.id);
        }
    }
}

// Whole rows, planes and so on, up to a few MiB.
Shape row_block(const ArrayInfo& info) {
    Shape block(info.rank(), 1);
    int64_t room = 2 * MiB / info.type.bytes;
    for (size_t d = info.rank(); d-- > 0;) {
        block[d] = std::clamp<int64_t>(info.shape[d], 1, room);
        room /= block[d];
    }
    return block;
}

void read_storage(Hdf5Array& array) {
    const H5Id creation(H5Dget_create_plist(array.dataset), "its layout");
    const H5D_layout_t layout = H5Pget_layout(creation);
    array.file = file_of(array.dataset);
    array.description.files = virtual_sources(array.dataset);
    array.description.files.push_back(array.file);
    array.block = row_block(array.description.info);
    if (layout == H5D_CHUNKED) {
        read_chunking(array, creation);
    } else if (layout == H5D_CONTIGUOUS && !array.type.needs_conversion &&
               H5Dget_storage_size(array.dataset) > 0 &&
               H5Dget_offset(array.dataset) != HADDR_UNDEF) {
        array.offset = checked_product(1, static_cast<int64_t>(H5Dget_offset(array.dataset)));
    }
}

void read_calibration(ArrayInfo& info, const H5Id& dataset) {
    name_axes(info.axes, h5_strings(dataset, "DIMENSION_LABELS"));
    // z, y, x, whatever other axes there are.
    const std::vector<double> sizes = h5_numbers(dataset, "element_size_um");
    for (size_t n = 0; n < sizes.size() && sizes.size() <= 3; ++n) {
        if (const auto axis = axis_with_role(info.axes, "xyz"[n])) {
            calibrate_from_float(info.axes[*axis], sizes[sizes.size() - 1 - n], "um");
            info.axes[*axis].guessed = false;
        }
    }
}

Hdf5Array open_dataset_at(const H5Id& file, const std::string& path) {
    Hdf5Array array{.dataset = H5Id(H5Dopen2(file, path.c_str(), H5P_DEFAULT), "it")};
    const auto type = hdf5_type(H5Id(H5Dget_type(array.dataset), "its type"));
    if (!type) {
        fail("its elements have no fixed size");
    }
    array.type = *type;
    array.description = {.format = "hdf5",
                         .info = make_array_info(shape_of(array.dataset), type->stored.type)};
    read_storage(array);
    read_calibration(array.description.info, array.dataset);
    return array;
}

} // namespace

Hdf5Array open_hdf5_array(const Path& path, const OpenOptions& options) {
    const auto lock = lock_hdf5();
    choose_level(options, 1);
    const H5Id file = concerning(path.string(), [&] { return open_hdf5_file(path); });
    const auto [arrays, other_datasets, broken_links] =
        concerning(path.string(), [&] { return list_contents(file); });
    std::string chosen =
        options.array.empty() || options.array[0] == '/' ? options.array : "/" + options.array;
    const hid_t named = chosen.empty() ? -1 : H5Dopen2(file, chosen.c_str(), H5P_DEFAULT);
    if (named >= 0) {
        H5Dclose(named);
    } else if (std::ranges::count(broken_links, chosen) > 0 ||
               (arrays.empty() && !broken_links.empty())) {
        damaged("{}: {} links to a file that is missing", path.string(),
                chosen.empty() ? broken_links[0] : chosen);
    } else {
        chosen = arrays[choose_array(path.string(), "hdf5", arrays, chosen)];
    }
    const std::string name = fmt::format("{}:{}", path.string(), chosen);
    Hdf5Array array = concerning(name, [&] { return open_dataset_at(file, chosen); });
    array.name = name;
    array.description.arrays = arrays;
    note_other_arrays(array.description, chosen);
    for (const std::string& other : other_datasets) {
        if (other != chosen) {
            array.description.not_covered.push_back("dataset " + other);
        }
    }
    for (const std::string& link : broken_links) {
        array.description.not_covered.push_back("the broken link " + link);
        array.description.notices.push_back(
            fmt::format("{}: ignoring the broken link {}", path.string(), link));
    }
    return array;
}

int64_t hdf5_library_bytes(const Hdf5Array& array) {
    return 24 * MiB + (array.filters || array.offset ? 0 : 4 * array.block_bytes());
}

} // namespace dicer
