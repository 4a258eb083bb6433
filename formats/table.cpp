#include "formats/table.h"

#include "core/array/text.h"
#include "formats/blob/blob_format.h"
#include "formats/flat/flat_formats.h"
#include "formats/flat/flat_header.h"
#include "formats/hdf5/hdf5_format.h"
#include "formats/series/series.h"
#include "formats/store/files.h"
#include "formats/tiff/tiff_format.h"
#include "formats/zarr/zarr_format.h"

#include <algorithm>
#include <array>

namespace dicer {
namespace {

// A blob comes first, as its bytes may look like anything, and the weakest marks last.
constexpr std::array<SourceFormat, 8> source_formats{{
    {is_blob, open_blob},
    {is_tiff, open_tiff},
    {is_npy, open_npy},
    {is_zarr, open_zarr},
    {is_hdf5, open_hdf5},
    {is_bdv_xml, open_bdv_xml},
    {is_nifti, open_nifti},
    {is_mrc, open_mrc},
}};

// A longer suffix stands before one that it ends in.
constexpr std::array<OutputFormat, 9> output_formats{{
    {"ome-zarr", ".ome.zarr", true, is_zarr_output, ome_axis_order, prepare_ome_zarr,
     prepare_ome_zarr_images},
    {"zarr", ".zarr", true, is_zarr_output, nullptr, prepare_zarr, prepare_zarr_group},
    {"ozx", ".ozx", false, is_ozx_output, ome_axis_order, prepare_ozx, prepare_ozx_images},
    {"hdf5", ".h5", false, is_hdf5_output, nullptr, prepare_hdf5, prepare_hdf5_datasets},
    {"ome-tiff", ".ome.tif", false, is_tiff_output, ome_tiff_axis_order, prepare_ome_tiff,
     prepare_ome_tiff_images},
    {"tiff", ".tif", false, is_tiff_output, tiff_axis_order, prepare_tiff},
    {"npy", ".npy", false, is_npy_output, nullptr, prepare_npy},
    {"blob", ".bin", false, is_blob_output, nullptr, prepare_blob, nullptr, ".json"},
    {"raw", ".raw", false, is_raw_output, nullptr, prepare_raw},
}};

// In lower case, and with the other usual spellings of a name or an ending made the table's.
std::string respelled(const std::string& text) {
    constexpr std::array<std::pair<std::string_view, std::string_view>, 9> spellings{
        {{".tiff", ".tif"},
         {".btf", ".tif"},
         {".tf8", ".tif"},
         {".hdf5", ".h5"},
         {".hdf", ".h5"},
         {"=h5", "=hdf5"},
         {"=tif", "=tiff"},
         {"=ome-tif", "=ome-tiff"},
         {"=bin", "=blob"}}};
    std::string lower = "=" + lower_case(text);
    for (const auto& [other, usual] : spellings) {
        if (lower.ends_with(other)) {
            return (lower.substr(0, lower.size() - other.size()) += usual).substr(1);
        }
    }
    return lower.substr(1);
}

const SourceFormat* format_of(const Probe& probe) {
    const auto* found = std::ranges::find_if(
        source_formats, [&](const SourceFormat& format) { return format.recognises(probe); });
    return found == source_formats.end() ? nullptr : found;
}

Dataset open_by_content(const std::string& name, const Path& path, const OpenOptions& options) {
    const bool is_folder = presence(path) == Presence::folder;
    const std::string head = is_folder ? "" : open_input_file(path).head(KiB);
    if (const SourceFormat* format = format_of({path, head, options.array})) {
        return format->open(path, options);
    }
    if (is_folder) {
        damaged("{} is a folder with no zarr.json: it is no Zarr store, or an unfinished one",
                name);
    }
    if (head.empty()) {
        damaged("{} is empty", name);
    }
    damaged("{} is not TIFF, HDF5, Zarr, MRC, NIfTI, npy or a blob with its descriptor; for raw "
            "data, give --shape and --dtype",
            name);
}

bool is_named_like_zarr(const std::string& name) {
    const Path path = Path(name + "/").lexically_normal().parent_path();
    return lower_case(path.extension().string()) == ".zarr" || path.extension() == ".partial";
}

bool is_series(const std::string& name, const OpenOptions& options) {
    const Presence kind = name.starts_with("http") && is_url(name)
                              ? Presence::file
                              : presence(name); // which cannot be listed
    return kind == Presence::absent ? is_series_name(name)
                                    : kind == Presence::folder && !is_named_like_zarr(name) &&
                                          !is_zarr({name, "", options.array});
}

std::shared_ptr<const File> spooled(const File& input, const Path& folder) {
    auto copy = std::make_shared<const File>(File::temporary(folder));
    std::vector<std::byte> buffer(MiB);
    while (const size_t count = input.read(buffer)) {
        copy->write(std::span(buffer).first(count));
    }
    return copy;
}

Dataset open_input(const std::string& name, const OpenOptions& options) {
    const bool is_raw = options.is_raw();
    const Path& spill_folder = options.spill_folder;
    const Presence kind = name == "-" ? Presence::pipe : presence(name);
    if (kind == Presence::absent) {
        refuse_unknown_scheme(name);
        damaged("{} does not exist", name);
    }
    if (kind != Presence::pipe) {
        return is_raw ? open_raw(name, std::make_shared<const File>(open_input_file(name)), options)
                      : open_by_content(name, name, options);
    }
    const auto input =
        std::make_shared<const File>(name == "-" ? File::standard_input() : open_input_file(name));
    if (is_raw && is_union(raw_header(options).description.info.type)) { // its selectors come last
        return open_raw(input->name(), spooled(*input, spill_folder), options);
    }
    if (is_raw) {
        Dataset stream = open_stream(input, options);
        stream.spool = [input, options] {
            Dataset copy = open_raw(input->name(), spooled(*input, options.spill_folder), options);
            copy.description.files = {"/dev/stdin"};
            return copy;
        };
        return stream;
    }
    const auto copy = spooled(*input, spill_folder);
    // Libraries want a path, and the copy has none but this. It must outlive the readers.
    Dataset dataset = open_by_content(input->name(),
                                      fmt::format("/proc/self/fd/{}", copy->descriptor()), options);
    dataset.source = [copy, source = std::move(dataset.source)] { return source(); };
    return dataset;
}

} // namespace

Dataset open_file(const std::string& name, const OpenOptions& options) {
    Dataset dataset = open_input(name, options);
    dataset.description.files.emplace_back(name == "-" ? "/dev/stdin" : name);
    return dataset;
}

Dataset open_dataset(const std::string& name, OpenOptions options, const Resources& resources) {
    options.spill_folder = resources.spill_folder;
    options.threads = resources.threads;
    options.memory = resources.memory;
    return is_series(name, options) ? open_series(name, options) : open_file(name, options);
}

bool is_series_member(const std::string& path) {
    const Presence kind = presence(path);
    return kind == Presence::folder ? lower_case(path).ends_with(".zarr")
                                    : kind == Presence::file && is_known_format(path);
}

bool is_second_of_pair(const std::string& path) {
    const std::string name = lower_case(path);
    return ((name.ends_with(".img") || name.ends_with(".img.gz")) && is_nifti({path})) ||
           (name.ends_with(".json") && is_file(Path(path).replace_extension()));
}

Dataset seekable(Dataset dataset) { return dataset.spool ? dataset.spool() : std::move(dataset); }

Dataset open_extra(const std::string& name, const Resources& resources) {
    // A URL has colons of its own before its path.
    const size_t start = is_url(name) ? name.find('/', name.find("//") + 2) : 0;
    const size_t colon =
        name.find(':', start) == std::string::npos || presence(name) != Presence::absent
            ? std::string::npos
            : name.rfind(':');
    try {
        return open_dataset(name.substr(0, colon),
                            {.array = colon == std::string::npos ? "" : name.substr(colon + 1)},
                            resources);
    } catch (const Ambiguous& several) {
        fail("{} holds several arrays; name one, as in {}:{}", name, name, several.arrays[0]);
    }
}

bool is_known_format(const Path& path) {
    return format_of({path, open_input_file(path).head(KiB)}) != nullptr;
}

const OutputFormat& output_format(const std::string& name, const std::string& to) {
    const std::string wanted = to.empty() && name == "-" ? "raw" : respelled(to);
    std::vector<std::string> names;
    std::vector<std::string> suffixes;
    for (const OutputFormat& format : output_formats) {
        if (wanted.empty() ? respelled(name).ends_with(format.suffix) : wanted == format.name) {
            return format;
        }
        names.emplace_back(format.name);
        suffixes.emplace_back(format.suffix);
    }
    if (!to.empty()) {
        fail("--to: '{}' is not one of {}{}", to, join(names), suggestion(to, names));
    }
    fail("{}: the name does not say which format to write; end it in {}, or give --to", name,
         join(suffixes));
}

} // namespace dicer
