#include "cli/source_flags.h"
#include "cli/terminal.h"
#include "core/array/text.h"
#include "core/dataset/source_arrays.h"
#include "core/picture/paint.h"

#include <algorithm>

namespace dicer {
namespace {

constexpr int64_t most_picture_side = 8192;

struct PreviewCommand {
    SourceFlags source;
    std::string output;
    std::string size;
    bool projects = false;
    bool has_grid = false;
    bool has_labels = false;
};

// The coarsest level with an element for each pixel, and as many channels and frames.
size_t sufficient_level(const Description& full, const Sheet& sheet) {
    Shape needed = full.info.shape;
    for (const Panel& panel : sheet.panels) {
        for (const Ruler& ruler : {panel.down, panel.across}) {
            if (ruler.axis) {
                needed[*ruler.axis] = std::min(ruler.extent, ruler.pixels);
            }
        }
    }
    size_t level = 0;
    while (level + 1 < full.levels.size() &&
           std::ranges::equal(full.levels[level + 1], needed, std::greater_equal{})) {
        ++level;
    }
    return level;
}

ExitCode run_preview(const PreviewCommand& command, const Context& context) {
    const Resources& resources = context.resources;
    SourceRequest request = parse_source(command.source);
    check_picture_name(command.output);
    const int64_t size =
        command.size.empty() ? usual_picture_side : to_number<int64_t>(command.size).value_or(0);
    if (size < 16 || size > most_picture_side) {
        fail("--size: '{}' is not a number of pixels from 16 to {}", command.size,
             most_picture_side);
    }
    Dataset dataset = seekable(open_source(request, context).dataset);
    const Description full = dataset.description;
    print_notes(full.notices);
    Sheet sheet = make_sheet(full.info, size);
    if (command.has_grid && (full.chunk.empty() || !request.recipe.select.empty())) {
        fail("--grid needs a source that is stored in chunks or tiles, and no --select");
    }
    // These options count in one level's elements, or move its axes.
    const SourceFlags& flags = command.source;
    const bool may_choose =
        (flags.level + flags.select + flags.pad_to + flags.order + flags.mask).empty() &&
        flags.name != "-";
    const size_t level = may_choose ? sufficient_level(full, sheet) : 0;
    if (level > 0) {
        request.open.level = level;
        dataset = open_source(request, context).dataset;
    }
    if (channel_count(full.info) > most_painted_channels) {
        print_notes({fmt::format("showing the first {} channels; --select chooses others",
                                 most_painted_channels)});
    }
    Source source = dataset.source();
    source.info.is_labels = source.info.is_labels || command.has_labels;
    paint(sheet, source, {.projects = command.projects}, resources);
    if (command.has_grid) {
        draw_grid(sheet, full.chunk);
    }
    write_png(sheet, command.output);
    print_note(fmt::format("{}: {} x {} pixels{}", command.output, sheet.width, sheet.height,
                           level > 0 ? fmt::format(", from level {}", level) : ""));
    return exit_done;
}

} // namespace

Command preview_command() {
    const auto job = std::make_shared<PreviewCommand>();
    Command command{"preview",
                    "Draw the middle slices of an array, or its projections",
                    {"dicer preview stack.ome.zarr stack.png",
                     "dicer preview stack.ome.zarr chunks.png --max --grid"},
                    {argument("SRC", job->source.name, "Any array that dicer reads"),
                     argument("OUT", job->output, "The picture, a .png"),
                     {"--max", &job->projects, "", "Draw maximum projections"},
                     {"--grid", &job->has_grid, "", "Draw the borders of the chunks"},
                     {"--labels", &job->has_labels, "", "Give each value a colour of its own"},
                     {"--size", &job->size, "N", "Pixels along the longest axis (default 512)"}},
                    [=](const Context& context) { return run_preview(*job, context); }};
    add_source_options(command, job->source);
    return command;
}

} // namespace dicer
