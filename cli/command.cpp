#include "cli/command.h"
#include "core/array/text.h"

namespace dicer {
namespace {

void add_group(Command& command, const std::string& group, const std::vector<Option>& options) {
    for (const Option& option : options) {
        command.options.push_back(option);
        command.options.back().group = group;
    }
}

} // namespace

Option argument(std::string name, std::string& value, std::string help) {
    return {.names = std::move(name), .value = &value, .help = std::move(help), .required = true};
}

void add_source_options(Command& command, SourceRequest& source) {
    OpenOptions& open = source.open;
    RecipeOptions& recipe = source.recipe;
    add_group(
        command, "Source options, applied in this order",
        {{"--array", &open.array, "A", "HDF5 or Zarr array by path, TIFF series by number, or all"},
         {"--level", &open.level, "N", "Pyramid level of the source (default 0)"},
         {"--shape", &open.shape, "S", "Shape of raw data; the first extent may be auto"},
         {"--dtype", &open.dtype, "T", "Element type of raw data: uint16, '>u2', bytes12"},
         {"--skip", &open.skip, "BYTES", "Bytes before the raw data"},
         {"--row-bytes", &open.row_bytes, "N", "Distance between padded rows of raw data"},
         {"--axes", &recipe.axes, "zyx", "Name the axes"},
         {"--select", &recipe.select, "z=10:20", "Crop, from 0 and half-open; a:b:step strides"},
         {"--fill-missing", &recipe.fill_missing, "V",
          "Make a union plain, with V for what is missing"},
         {"--pad-to", &recipe.pad_to, "S", "Grow the array with the fill value"},
         {"--order", &recipe.order, "xyz", "Permute the axes"},
         {"--astype", &recipe.astype, "T", "Change the element type, if no value changes"},
         {"--force", &recipe.force, "", "Let --astype and --fill-missing lose information"},
         {"--missing", &recipe.missing, "V", "Make a union: missing where the value is V"},
         {"--mask", &source.mask, "FILE", "Make a union: missing where this array is not 0"},
         {"--scale", &recipe.scale, "z=2um", "Set the voxel size or the time step"},
         {"--channels", &recipe.channels, "A,B", "Name the channels"},
         {"--fill", &recipe.fill, "V", "Value of padding and absent chunks (default 0)"}});
}

void add_union_options(Command& command, SourceRequest& source, bool required) {
    add_group(command, "Union options",
              {{"--tags", &source.tags, "FILE", "Integers: a position in the list of members", "",
                required},
               {"--member", &source.members, "M", "An array of the tags' shape, missing or nothing",
                "", required}});
}

void add_index_options(Command& command, IndexOptions& indexing, bool required) {
    add_group(command, "Index options",
              {{"--indices", &indexing.indices, "FILE",
                "A 1-D integer array, or text with one index a line", "", required},
               {"--axis", &indexing.axis, "A",
                "The indexed axis, by name or number (default: the first)"},
               {"--base", &indexing.base, "0|1", "The first entry's index (default 0)"},
               {"--buffer", &indexing.buffer, "ORDER",
                "levels-first (default): n,...; levels-last: ...,n"}});
}

void add_scatter_options(Command& command, IndexOptions& indexing, bool required) {
    add_group(
        command, "Index options",
        {{"--into", &indexing.into, "FIELD", "The field whose entries are replaced", "", required},
         {"--value", &indexing.value, "V", "One value for them all, such as 0 or missing"}});
}

void add_output_options(Command& command, ConvertRequest& request) {
    OutputOptions& output = request.output;
    ChunkingOptions& chunking = output.chunking;
    add_group(
        command, "Output options",
        {{"--to", &request.to, "FORMAT",
          "ome-zarr, zarr, ozx, hdf5, ome-tiff, tiff, npy, blob\nor raw (default: by name)"},
         {"--ngff", &output.ngff, "0.4|0.5", "OME-Zarr version; 0.4 is Zarr v2 (default 0.5)"},
         {"--name", &output.name, "PATH", "Name of the HDF5 dataset (default /data)"},
         {"--split", &request.split, "AXIS", "One output for each index; DST holds {AXIS}"},
         {"--layout", &output.layout, "L", layout_help},
         {"--chunk", &chunking.chunk, "S", "64,64,64 (about the default), z=64,y=64 or gpu-tile"},
         {"--shard", &chunking.shard, "S|none", "Elements in one file (default: up to 256 MiB)"},
         {"--codec", &output.codec, "NAME[:LEVEL]",
          "blosc-zstd (default; gzip in HDF5 and TIFF),\nblosc-lz4, zstd, gzip or none"},
         {"--shuffle", &output.shuffle, "HOW",
          "byte (default), bit or none; in TIFF, the predictor"},
         {"--no-checksum", &output.no_checksum, "", "Leave out the chunks' checksums"},
         {"--levels", &chunking.levels, "N|auto", "Pyramid levels, with the full one"},
         {"--halve", &chunking.halve, "zyx", "Axes that every level halves"},
         {"--downsample", &chunking.downsample, "M",
          "mean, mode, nearest, min, max, median,\nmin-suppressed or max-suppressed"},
         {"--round", &chunking.round, "up|down", "Keep (default) or drop an odd last element"},
         {"--labels", &chunking.labels, "",
          "The source is a label image: mark it so, and use mode"},
         {"--overwrite", &request.policy.overwrite, "", "Replace an earlier output of this format"},
         {"--resume", &request.policy.resume, "",
          "Go on with an unfinished output; skip a finished one"},
         {"--live", &request.policy.live, "", "Write a Zarr in place, readable while it grows"},
         {"--no-sync", &request.policy.no_sync, "", "Do not wait until the output is on disk"},
         {"--verify", &request.verify, "", "Read the output back before giving it its name"}});
}

Share parse_share(const std::string& text) {
    constexpr int64_t most_shares = 1 << 20;
    const std::vector<std::string> numbers = split(text, '/');
    const Share share{to_number<int64_t>(numbers[0]).value_or(-1),
                      numbers.size() == 2 ? to_number<int64_t>(numbers[1]).value_or(0) : 0};
    if (share.number < 0 || share.number >= share.count || share.count > most_shares) {
        fail("--part: '{}' is not K/N, with K from 0 to N - 1 and N up to {}", text, most_shares);
    }
    return share;
}

std::vector<Command> all_commands() {
    return {convert_command(),   verify_command(),  info_command(),  cat_command(),
            stats_command(),     preview_command(), union_command(), view_command(),
            gather_command(),    scatter_command(), tiles_command(), devices_command(),
            completion_command()};
}

std::vector<Option> common_options(CommonOptions& common) {
    return {{"--memory", &common.memory, "SIZE",
             "Cap on resident memory (default 1G, or 64M a thread)"},
            {"--threads", &common.threads, "N", "Worker threads (default: the CPUs allowed)"},
            {"-q,--quiet", &common.quiet, "", "Print only errors"}};
}

} // namespace dicer
