#include "formats/table.h"

#include "core/array/text.h"
#include "formats/blob/blob_format.h"
#include "formats/flat/flat_formats.h"
#include "formats/flat/flat_header.h"
#include "formats/hdf5/hdf5_format.h"
#include "formats/tiff/tiff_format.h"
#include "formats/zarr/zarr_format.h"

#include <algorithm>
#include <array>

namespace dicer {
namespace {

// A blob comes first, as its bytes may look like anything.
constexpr std::array<SourceFormat, 5> source_formats{{
    {is_blob, open_blob},
    {is_tiff, open_tiff},
    {is_npy, open_npy},
    {is_zarr, open_zarr},
    {is_hdf5, open_hdf5},
}};

// A longer suffix stands before one that it ends in.
constexpr std::array<OutputFormat, 5> output_formats{{
    {"ome-zarr", ".ome.zarr", true, is_zarr_output, ome_axis_order, prepare_ome_zarr},
    {"zarr", ".zarr", true, is_zarr_output, nullptr, prepare_zarr},
    {"npy", ".npy", false, is_npy_output, nullptr, prepare_npy},
    {"blob", ".bin", false, is_blob_output, nullptr, prepare_blob, ".json"},
    {"raw", ".raw", false, is_raw_output, nullptr, prepare_raw},
}};

const SourceFormat* format_of(const Probe& probe) {
    const auto* found = std::ranges::find_if(
        source_formats, [&](const SourceFormat& format) { return format.recognises(probe); });
    return found == source_formats.end() ? nullptr : found;
}

Dataset open_by_content(const std::string& name, const Path& path, const OpenOptions& options) {
    const bool is_folder = std::filesystem::is_directory(path);
    const std::string head = is_folder ? "" : File::open(path).head(KiB);
    if (const SourceFormat* format = format_of({path, head, options.array})) {
        return format->open(path, options);
    }
    if (!is_folder && head.empty()) {
        damaged("{} is empty", name);
    }
    if (is_folder) {
        damaged("{} is a folder with no zarr.json: it is no Zarr v3 store, or an unfinished one",
                name);
    }
    damaged("{} is not TIFF, HDF5, Zarr, npy or a blob with its descriptor; for raw data, give "
            "--shape and --dtype",
            name);
}

std::shared_ptr<const File> spooled(const File& input, const Path& folder) {
    auto copy = std::make_shared<const File>(File::temporary(folder));
    std::vector<std::byte> buffer(MiB);
    while (const size_t count = input.read(buffer)) {
        copy->write(std::span(buffer).first(count));
    }
    return copy;
}

Dataset open_input(const std::string& name, const OpenOptions& options, const Path& spill_folder) {
    const bool is_raw = !(options.shape + options.dtype + options.skip + options.row_bytes).empty();
    const auto status = std::filesystem::status(name);
    if (name != "-" && !std::filesystem::exists(status)) {
        damaged("{} does not exist", name);
    }
    const bool is_pipe = name == "-" || (std::filesystem::is_other(status) &&
                                         !std::filesystem::is_block_file(status));
    if (!is_pipe) {
        return is_raw ? open_raw(name, std::make_shared<const File>(File::open(name)), options)
                      : open_by_content(name, name, options);
    }
    const auto input =
        std::make_shared<const File>(name == "-" ? File::standard_input() : File::open(name));
    if (is_raw && is_union(raw_header(options).description.info.type)) { // its selectors come last
        return open_raw(input->name(), spooled(*input, spill_folder), options);
    }
    if (is_raw) {
        Dataset stream = open_stream(input, options);
        stream.spool = [=] {
            return open_raw(input->name(), spooled(*input, spill_folder), options);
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

Dataset open_dataset(const std::string& name, const OpenOptions& options,
                     const Path& spill_folder) {
    Dataset dataset = open_input(name, options, spill_folder);
    dataset.description.files.emplace_back(name == "-" ? "/dev/stdin" : name);
    return dataset;
}

Dataset seekable(Dataset dataset) { return dataset.spool ? dataset.spool() : std::move(dataset); }

Dataset open_extra(const std::string& name, const Path& spill_folder) {
    const size_t colon = std::filesystem::exists(name) ? std::string::npos : name.rfind(':');
    try {
        return open_dataset(name.substr(0, colon),
                            {.array = colon == std::string::npos ? "" : name.substr(colon + 1)},
                            spill_folder);
    } catch (const Ambiguous& several) {
        fail("{} holds several arrays; name one, as in {}:{}", name, name, several.arrays[0]);
    }
}

bool is_known_format(const Path& path) {
    return format_of({path, File::open(path).head(KiB)}) != nullptr;
}

const OutputFormat& output_format(const std::string& name, const std::string& to) {
    const std::string wanted = to.empty() && name == "-" ? "raw" : lower_case(to);
    std::vector<std::string> names;
    std::vector<std::string> suffixes;
    for (const OutputFormat& format : output_formats) {
        if (wanted.empty() ? lower_case(name).ends_with(format.suffix) : wanted == format.name) {
            return format;
        }
        names.emplace_back(format.name);
        suffixes.emplace_back(format.suffix);
    }
    if (!to.empty()) {
        fail("--to: '{}' is not one of {}", to, join(names));
    }
    fail("{}: the name does not say which format to write; end it in {}, or give --to", name,
         join(suffixes));
}

} // namespace dicer
