#include "formats/hdf5/hdf5_absences.h"

#include "core/store/files.h"
#include "formats/hdf5/linked_files.h"

#include <algorithm>
#include <array>
#include <climits>

namespace dicer::hdf5 {
namespace {

using Extents = std::array<hsize_t, H5S_MAX_RANK>;

// How many missing files of a numbered pattern are looked past.
constexpr hsize_t longest_gap = 32;

Extents extents_of(const H5Id& space) {
    Extents extents{};
    h5_checked(H5Sget_simple_extent_dims(space, extents.data(), nullptr), "a shape");
    return extents;
}

bool is_unlimited(const H5Id& selection) {
    Extents count{};
    Extents block{};
    return H5Sget_select_type(selection) == H5S_SEL_HYPERSLABS &&
           H5Sis_regular_hyperslab(selection) > 0 &&
           H5Sget_regular_hyperslab(selection, nullptr, nullptr, count.data(), block.data()) >= 0 &&
           std::ranges::count(count, H5S_UNLIMITED) + std::ranges::count(block, H5S_UNLIMITED) > 0;
}

bool grows_with_sources(const H5Id& dataset) {
    const H5Id creation(H5Dget_create_plist(dataset), "its layout");
    size_t count = 0;
    if (H5Pget_layout(creation) == H5D_VIRTUAL) {
        h5_checked(H5Pget_virtual_count(creation, &count), "its sources");
    }
    for (size_t n = 0; n < count; ++n) {
        if (is_unlimited(H5Id(H5Pget_virtual_vspace(creation, n), "its sources"))) {
            return true;
        }
    }
    return false;
}

} // namespace

std::vector<std::string> cut_external_files(const H5Id& dataset) {
    std::vector<std::string> faults;
    for (const auto& [name, path, offset, used] : external_pieces(dataset)) {
        if (used == 0) {
            continue;
        }
        if (!is_file(path)) {
            damaged(
                "{}, which holds its elements, is missing{}", path.string(),
                is_url(path)
                    ? ""
                    : "; HDF5 looks for it from the current folder, or from HDF5_EXTFILE_PREFIX");
        }
        if (const int64_t size = open_input_file(path).size(); offset < 0 || size - offset < used) {
            faults.push_back(
                fmt::format("{} is truncated: it has {} bytes, and should hold {} from byte {} on",
                            path.string(), size, used, offset));
        }
    }
    return faults;
}

bool holds_mapping(const H5Id& source, const H5Id& creation, size_t mapping) {
    const H5Id placed(H5Pget_virtual_vspace(creation, mapping), "its sources");
    if (is_unlimited(placed) || H5Sget_select_npoints(placed) == 0) {
        return true;
    }
    const H5Id taken(H5Pget_virtual_srcspace(creation, mapping), "its sources");
    const H5Id present(H5Dget_space(source), "a shape");
    if (H5Sget_select_type(taken) == H5S_SEL_ALL) {
        return H5Sget_simple_extent_npoints(present) >= H5Sget_select_npoints(placed);
    }
    const int rank = h5_checked(H5Sget_simple_extent_ndims(taken), "its sources");
    Extents first{};
    Extents last{};
    h5_checked(H5Sget_select_bounds(taken, first.data(), last.data()), "its sources");
    return rank == H5Sget_simple_extent_ndims(present) &&
           std::equal(last.begin(), last.begin() + rank, extents_of(present).begin(), std::less{});
}

bool has_gap_in_sources(const H5Id& file, const std::string& path) {
    if (!grows_with_sources(H5Id(H5Dopen2(file, path.c_str(), H5P_DEFAULT), "it"))) {
        return false;
    }
    const auto extents_with = [&](H5D_vds_view_t view, hsize_t gap) {
        const H5Id access(H5Pcreate(H5P_DATASET_ACCESS), "it");
        H5Pset_virtual_view(access, view);
        H5Pset_virtual_printf_gap(access, gap);
        const H5Id dataset(H5Dopen2(file, path.c_str(), access), "it");
        return extents_of(H5Id(H5Dget_space(dataset), "its shape"));
    };
    const Extents unbroken = extents_with(H5D_VDS_FIRST_MISSING, 0);
    const Extents furthest = extents_with(H5D_VDS_LAST_AVAILABLE, longest_gap);
    return !std::ranges::equal(unbroken, furthest, std::greater_equal{});
}

} // namespace dicer::hdf5
