// Finds the array that the user means within an HDF5 file.
#include "formats/hdf5/hdf5_conventions.h"
#include "formats/hdf5/hdf5_format.h"
#include "formats/hdf5/hdf5_links.h"
#include "formats/store/files.h"

#include <algorithm>

namespace dicer {
namespace {

bool names_an_array(const H5Id& file, const std::string& path) {
    if (path.empty() || !h5_exists(file, path)) {
        return false;
    }
    const H5Id object = h5_open(file, path);
    return H5Iget_type(object) == H5I_DATASET || is_union_group(object);
}

std::string choose_dataset(const H5Id& file, const std::string& name, const Hdf5Contents& contents,
                           const std::string& wanted) {
    if (names_an_array(file, wanted)) {
        return wanted;
    }
    const auto& broken = contents.broken_links;
    if (std::ranges::count(broken, wanted) > 0 || (contents.arrays.empty() && !broken.empty())) {
        damaged("{}: {} links to a file that is missing", name,
                wanted.empty() ? broken[0] : wanted);
    }
    return contents.arrays[choose_array(name, "hdf5", contents.arrays, wanted)];
}

void keep_hdf5_attributes(Description& description, const H5Id& file, const std::string& path) {
    keep_metadata(description, "attributes", h5_attributes(h5_open(file, path)));
    Json groups;
    for (Path group = path; group.has_relative_path();) {
        group = group.parent_path();
        if (Json attributes = h5_attributes(h5_open(file, group)); !attributes.empty()) {
            groups[group] = std::move(attributes);
        }
    }
    keep_metadata(description, "group_attributes", groups);
}

void note_other_contents(Description& description, const H5Id& file, const Hdf5Contents& contents,
                         const std::string& chosen) {
    // NeXus shows one dataset in several places.
    const auto is_chosen = [&](const std::string& path) { return same_object(file, path, chosen); };
    const auto listed = std::ranges::find_if(contents.arrays, is_chosen);
    description.arrays = contents.arrays;
    note_other_arrays(description, listed == contents.arrays.end() ? chosen : *listed);
    for (const std::string& other : contents.other_datasets) {
        if (other != chosen) {
            description.not_covered.push_back("dataset " + other);
        }
    }
    for (const std::string& link : contents.broken_links) {
        description.not_covered.push_back("the broken link " + link);
        description.notices.push_back(
            fmt::format("{}: ignoring the broken link {}", file_of(file).string(), link));
    }
}

Dataset open_foreign(const H5Id& file, const std::string& path, bool is_signal,
                     const OpenOptions& options) {
    choose_level(options, 1);
    Hdf5Array array = open_hdf5_array(file, path);
    concerning(array.name, [&] {
        if (is_signal) {
            read_nexus_axes(file, path, array.description.info);
        }
        try {
            keep_hdf5_attributes(array.description, file, path);
        } catch (const Damage& damage) {
            array.description.not_covered.emplace_back("attributes that cannot be read");
            array.description.notices.push_back(fmt::format("{}: {}", array.name, damage.what()));
        }
    });
    return hdf5_dataset(std::move(array));
}

Dataset find_dataset(const Path& path, const OpenOptions& options) {
    const std::string name = path;
    const H5Id file = concerning(name, [&] { return open_hdf5_file(path); });
    if (options.array.empty() && is_imaris(file)) {
        return concerning(name, [&] { return open_imaris(file, options); });
    }
    if (concerning(name, [&] { return is_bdv(file, options); })) {
        return open_bdv(file, options);
    }
    const auto contents = options.lists_others
                              ? concerning(name, [&] { return list_contents(file); })
                              : Hdf5Contents{};
    const std::string signal =
        options.array.empty() ? concerning(name, [&] { return nexus_signal(file); }) : "";
    const std::string wanted = options.array.empty()     ? signal
                               : options.array[0] == '/' ? options.array
                                                         : "/" + options.array;
    const std::string chosen = choose_dataset(file, name, contents, wanted);
    auto own = open_own_hdf5(file, chosen, options);
    Dataset dataset = own ? std::move(*own) : open_foreign(file, chosen, chosen == signal, options);
    note_other_contents(dataset.description, file, contents, chosen);
    return dataset;
}

} // namespace

// The signature may follow a block of the user's own, whose size is a power of two.
bool is_hdf5(const Probe& probe) {
    if (probe.head.empty()) {
        return false;
    }
    const File file = open_input_file(probe.path);
    std::string found(8, '\0');
    for (int64_t at = 0, size = file.size(); at + 8 <= size; at = std::max<int64_t>(512, 2 * at)) {
        file.read_at(at, std::as_writable_bytes(std::span(found)));
        if (found == "\x89HDF\r\n\x1a\n") {
            return true;
        }
    }
    return false;
}

Dataset open_hdf5(const Path& path, const OpenOptions& options) {
    const auto lock = lock_hdf5();
    try {
        return find_dataset(path, options);
    } catch (const SystemError& error) {
        const std::string message = error.what();
        throw SystemError(message.starts_with(path.string()) ? message
                                                             : path.string() + ": " + message);
    }
}

} // namespace dicer
