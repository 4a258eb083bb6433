#include "formats/hdf5/hdf5_links.h"

#include "formats/hdf5/hdf5_type.h"

#include <algorithm>

namespace dicer {
namespace {

constexpr int max_virtual_depth = 8;

bool is_candidate(const H5Id& object) {
    if (h5_strings(object, "CLASS") == std::vector<std::string>{"DIMENSION_SCALE"}) {
        return false;
    }
    const H5Id type(H5Dget_type(object), "a type");
    const H5T_class_t kind = H5Tget_class(type);
    return kind != H5T_STRING && kind != H5T_VLEN && kind != H5T_REFERENCE &&
           H5Sget_simple_extent_ndims(H5Id(H5Dget_space(object), "a shape")) > 0;
}

// Where the library looks: as named, beside the virtual file, and in the current folder.
Path locate(const Path& name, const Path& virtual_file) {
    const Path relative = name.is_absolute() ? name.filename() : name;
    const Path beside = virtual_file.parent_path() / relative;
    for (const Path& path : {name.is_absolute() ? name : beside, beside, relative}) {
        if (std::filesystem::exists(path)) {
            return path;
        }
    }
    damaged("{}, a source of this virtual dataset, is missing", name.string());
}

} // namespace

H5Id open_hdf5_file(const Path& path) {
    const H5Id access(H5Pcreate(H5P_FILE_ACCESS), "it");
    H5Pset_file_locking(access, true, true); // and go on where the file system has no locks
    // Its metadata cache counts bytes in the file, which take several times as many in memory.
    H5AC_cache_config_t cache{.version = H5AC__CURR_CACHE_CONFIG_VERSION};
    H5Pget_mdc_config(access, &cache);
    cache.max_size = cache.initial_size = cache.min_size = MiB;
    H5Pset_mdc_config(access, &cache);
    return {H5Fopen(path.c_str(), H5F_ACC_RDONLY, access), "it as HDF5"};
}

Hdf5Contents list_contents(const H5Id& file) {
    using Links = std::vector<std::pair<std::string, H5L_info_t>>;
    Links links;
    const auto collect = [](hid_t, const char* name, const H5L_info_t* info, void* all) -> herr_t {
        static_cast<Links*>(all)->emplace_back(std::string("/") + name, *info);
        return 0;
    };
    h5_checked(H5Lvisit(file, H5_INDEX_NAME, H5_ITER_INC, collect, &links), "its groups");
    Hdf5Contents contents;
    for (const auto& [path, link] : links) {
        if (link.type == H5L_TYPE_SOFT) { // only another name
            continue;
        }
        const hid_t object = H5Oopen(file, path.c_str(), H5P_DEFAULT);
        if (object < 0 && link.type == H5L_TYPE_EXTERNAL) {
            contents.broken_links.push_back(path);
        } else if (const H5Id opened(object, path); H5Iget_type(opened) == H5I_DATASET) {
            (is_candidate(opened) ? contents.arrays : contents.other_datasets).push_back(path);
        }
    }
    return contents;
}

Path file_of(hid_t object) {
    return h5_text([&](char* name, size_t size) { return H5Fget_name(object, name, size); });
}

std::vector<Path> virtual_sources(const H5Id& dataset, int depth) {
    const H5Id creation(H5Dget_create_plist(dataset), "its layout");
    if (H5Pget_layout(creation) != H5D_VIRTUAL) {
        return {};
    }
    if (depth == max_virtual_depth) {
        fail("virtual datasets are nested past the limit of {}", max_virtual_depth);
    }
    size_t count = 0;
    h5_checked(H5Pget_virtual_count(creation, &count), "its sources");
    const Path own = file_of(dataset);
    std::vector<Path> files;
    for (size_t n = 0; n < count; ++n) {
        const std::string name = h5_text([&](char* text, size_t size) {
            return H5Pget_virtual_filename(creation, n, text, size);
        });
        const std::string inner = h5_text([&](char* text, size_t size) {
            return H5Pget_virtual_dsetname(creation, n, text, size);
        });
        if ((name + inner).find("%b") != std::string::npos) {
            continue; // a pattern: the dataset ends where its files do
        }
        files.push_back(name == "." ? own : locate(name, own));
        concerning(Path(files.back()).string(), [&] {
            const H5Id source(H5Dopen2(open_hdf5_file(files.back()), inner.c_str(), H5P_DEFAULT),
                              inner);
            std::ranges::copy(virtual_sources(source, depth + 1), std::back_inserter(files));
        });
    }
    return files;
}

} // namespace dicer
