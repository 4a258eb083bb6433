#include "gpu/tiles.h"

#include "cli/reports.h"
#include "cli/source_flags.h"
#include "cli/terminal.h"
#include "core/array/text.h"
#include "core/dataset/source_arrays.h"
#include "gpu/choice.h"

namespace dicer {
namespace {

struct TilesRequest {
    SourceFlags source;
    std::string levels = "1";
    std::string device;
    bool upload = false;
    bool json = false;
};

Json geometry_json(const gpu::TileGeometry& geometry, const std::vector<Shape>& shapes,
                   const ElementType& type) {
    const auto& driver = geometry.from_driver;
    Json json{{"tile",
               {{"width", geometry.tile.width},
                {"height", geometry.tile.height},
                {"depth", geometry.tile.depth}}},
              {"tile_bytes", element_count(geometry.chunk) * type.bytes},
              {"miptail", driver ? Json{{"first_level", driver->miptail_first_level},
                                        {"size", driver->miptail_bytes}}
                                 : Json()},
              {"source", driver ? "driver" : "standard"},
              {"levels", shapes}};
    for (const Shape& shape : shapes) {
        json["tiles"].push_back(element_count(grid_shape(shape, geometry.chunk)));
    }
    return json;
}

std::string tiles_text(const Json& json) {
    const Json& tile = json.at("tile");
    std::vector<std::pair<std::string, std::string>> rows{
        {"tile", fmt::format("width {}, height {}, depth {} ({})", tile.at("width").dump(),
                             tile.at("height").dump(), tile.at("depth").dump(),
                             json.at("source").get<std::string>())}};
    for (size_t n = 0; n < json.at("levels").size(); ++n) {
        rows.emplace_back(fmt::format("level {}", n),
                          fmt::format("{}: {} tile(s)",
                                      to_text(json.at("levels").at(n).get<Shape>(), " x "),
                                      json.at("tiles").at(n).dump()));
    }
    if (const Json& tail = json.at("miptail"); !tail.is_null() && tail.at("size") != 0) {
        rows.emplace_back("mip tail", fmt::format("{} from level {}", size_text(tail.at("size")),
                                                  tail.at("first_level").dump()));
    }
    if (json.contains("occupied")) {
        rows.emplace_back(
            "occupied",
            fmt::format("{} tile(s), {}{}", json.at("occupied").dump(),
                        size_text(json.at("occupied_bytes")),
                        json.at("uploaded") == true ? ", uploaded and read back equal" : ""));
    }
    return table_text(rows);
}

ExitCode run_tiles(const TilesRequest& request, const Context& context) {
    const Resources& resources = context.resources;
    const bool has_source = !request.source.name.empty();
    if (!has_source && (request.upload || request.source.shape.empty())) {
        fail("give SRC, or --shape and --dtype; --upload needs SRC");
    }
    const auto levels = static_cast<int>(concerning("--levels", [&] {
        return std::min<int64_t>(parse_count(request.levels, 1), max_levels + 1);
    }));
    gpu::DeviceChoice choice = gpu::parse_device(request.device);
    choice.kind = request.upload ? gpu::DeviceChoice::Kind::cuda : choice.kind;
    const auto chosen = gpu::find_gpu(choice);
    const SourceRequest source = parse_source(request.source);
    OpenedSource opened = has_source ? open_source(source, context) : OpenedSource{};
    opened.dataset = seekable(std::move(opened.dataset));
    const ArrayInfo info = has_source ? opened.dataset.description.info
                                      : make_recipe(source.recipe, source.open.raw->info).result;
    if (info.open_ended || info.bytes() == 0) {
        fail("tiles need a shape with known extents above 0");
    }
    const std::vector<Shape> shapes = gpu::mip_shapes(info, levels);
    const gpu::TileGeometry geometry = gpu::tile_geometry(chosen.get(), info, levels);
    Json json = geometry_json(geometry, shapes, info.type);
    if (has_source) {
        print_notes(opened.dataset.description.notices);
        Progress progress;
        const ProgressBar bar("counting", progress);
        const int64_t occupied =
            gpu::occupied_tiles(opened.dataset.source(), opened.fill, geometry,
                                request.upload ? chosen.get() : nullptr, resources, progress);
        json.update({{"occupied", occupied},
                     {"occupied_bytes", occupied * json["tile_bytes"].get<int64_t>()},
                     {"uploaded", request.upload}});
    }
    print_data(request.json ? json_text(json) : tiles_text(json));
    return exit_done;
}

} // namespace

Command tiles_command() {
    const auto request = std::make_shared<TilesRequest>();
    Command command{
        "tiles",
        "Show the tiles of a CUDA sparse array, or count those that an array needs",
        {"dicer tiles --dtype uint8 --shape 512,512 --levels 3",
         "dicer tiles labels.zarr --upload"},
        {{"SRC", &request->source.name, "", "An array; without one, give --shape and --dtype"},
         {"--levels", &request->levels, "N", "Mip levels (default 1)"},
         {"--upload", &request->upload, "", "Map the tiles that are not all fill, and check them"},
         {"--device", &request->device, "D", "auto (default), cpu, or cuda[:N]"},
         {"--json", &request->json, "", "Print JSON"}},
        [=](const Context& context) { return run_tiles(*request, context); }};
    add_source_options(command, request->source);
    return command;
}

} // namespace dicer
