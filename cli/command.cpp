#include "cli/command.h"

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
        {{"--array", &open.array, "A", "HDF5 or Zarr array by path; TIFF series by number"},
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
    const std::string group = "Union options";
    command.options.push_back({"--tags", &source.tags, "FILE",
                               "Integers: a position in the list of members", group, required});
    command.options.push_back({"--member", &source.members, "M",
                               "An array of the tags' shape, missing or nothing", group, required});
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
        {{"--to", &request.to, "FORMAT", "ome-zarr, zarr, npy, blob or raw (default: by name)"},
         {"--layout", &output.layout, "L", layout_help},
         {"--chunk", &chunking.chunk, "S", "64,64,64 (about the default), z=64,y=64 or gpu-tile"},
         {"--shard", &chunking.shard, "S|none", "Elements in one file (default: up to 256 MiB)"},
         {"--codec", &output.codec, "NAME[:LEVEL]",
          "blosc-zstd (default), blosc-lz4, zstd, gzip, none"},
         {"--shuffle", &output.shuffle, "HOW", "byte (default), bit or none, within Blosc"},
         {"--no-checksum", &output.no_checksum, "", "Leave out the chunks' checksums"},
         {"--levels", &chunking.levels, "N|auto", "Pyramid levels, with the full one"},
         {"--halve", &chunking.halve, "zyx", "Axes that every level halves"},
         {"--downsample", &chunking.downsample, "M",
          "mean, mode, nearest, min, max, median,\nmin-suppressed or max-suppressed"},
         {"--round", &chunking.round, "up|down", "Keep (default) or drop an odd last element"},
         {"--labels", &chunking.labels, "", "The source is a label image: use mode"},
         {"--overwrite", &request.overwrite, "", "Replace an earlier output of this format"},
         {"--no-sync", &request.no_sync, "", "Do not wait until the output is on disk"},
         {"--verify", &request.verify, "", "Read the output back before giving it its name"}});
}

} // namespace dicer
