#include "cli/command.h"
#include "cli/reports.h"
#include "cli/terminal.h"
#include "core/array/text.h"

namespace dicer {
namespace {

// Every key is there even if no array is chosen.
Json file_json(const std::string& format, const std::vector<std::string>& arrays) {
    Json json{{"format", format}, {"arrays", arrays}};
    for (const char* key : {"shape", "dtype", "axes", "channels", "colours", "chunk", "shard",
                            "codec", "layout", "levels"}) {
        json[key] = nullptr;
    }
    return json;
}

Json description_json(const Description& description) {
    const ArrayInfo& info = description.info;
    Json json = file_json(description.format, description.arrays);
    json.update({{"shape", extents_json(info, info.shape)},
                 {"dtype", type_name(info.type)},
                 {"axes", axes_json(info.axes)},
                 {"channels", info.channels},
                 {"colours", info.colours},
                 {"chunk", shape_json(description.chunk)},
                 {"shard", shape_json(description.shard)},
                 {"codec", description.codec},
                 {"layout", description.layout.empty() ? Json() : Json(description.layout)}});
    json["levels"] =
        description.levels.empty() ? Json::array({json["shape"]}) : Json(description.levels);
    return json;
}

std::string description_text(const Description& description) {
    const ArrayInfo& info = description.info;
    std::vector<std::string> axes;
    for (const Axis& axis : info.axes) {
        axes.push_back(axis.scale
                           ? fmt::format("{} ({})", axis.name,
                                         trimmed(fmt::format("{} {}", *axis.scale, axis.unit)))
                           : axis.name);
    }
    std::vector<std::string> levels;
    for (const Shape& level : description.levels) {
        levels.push_back(to_text(level, " x "));
    }
    return table_text(
        {{"format", description.format},
         {"shape", extents_text(info, info.shape)},
         {"type", type_name(info.type)},
         {"size", info.open_ended ? "" : size_text(info.bytes())},
         {"axes", join(axes)},
         {"channels", join(info.channels)},
         {"chunk", to_text(description.chunk, " x ")},
         {"shard", to_text(description.shard, " x ")},
         {"codec", description.codec},
         {"layout", description.layout},
         {"levels", levels.size() > 1 ? join(levels) : ""},
         {"arrays",
          description.arrays == std::vector<std::string>{"0"} ? "" : join(description.arrays)}});
}

void print_info(SourceRequest source, bool json, const Resources& resources) {
    source.open.array = takes_all_arrays(source) ? "" : source.open.array;
    try {
        const Description description = open_source(source, resources).dataset.description;
        print_notes(description.notices);
        print_data(json ? json_text(description_json(description)) : description_text(description));
    } catch (const Ambiguous& several) {
        print_data(json ? json_text(file_json(several.format, several.arrays))
                        : table_text({{"format", several.format},
                                      {"arrays", join(several.arrays, "\n          ")}}));
        print_notes({"--array describes one of these"});
    }
}

} // namespace

Command info_command() {
    const auto source = std::make_shared<SourceRequest>();
    const auto json = std::make_shared<bool>();
    Command command{"info",
                    "Describe an array from its headers",
                    {"dicer info stack.tif", "dicer info scan.h5 --array /data --json"},
                    {argument("SRC", source->name, "Any array that dicer reads"),
                     {"--json", json.get(), "", "Print JSON"}},
                    [=](const Resources& resources) {
                        print_info(*source, *json, resources);
                        return exit_done;
                    }};
    add_source_options(command, *source);
    return command;
}

} // namespace dicer
