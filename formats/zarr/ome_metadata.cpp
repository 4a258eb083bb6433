#include "formats/zarr/ome_metadata.h"

#include "core/array/text.h"
#include "core/dataset/record.h"
#include "formats/zarr/zarr_json.h"

#include <algorithm>

namespace dicer::zarr {
namespace {

// `otherwise` for each axis if the list has no such transformation.
std::vector<double> transformation(const Json& owner, const char* kind, size_t rank,
                                   double otherwise) {
    for (const Json& step : member(owner, "coordinateTransformations")) {
        if (step.at("type") == kind && step.contains(kind)) {
            if (step.at(kind).size() != rank) {
                damaged("a {} does not have one value for each axis", kind);
            }
            return step.at(kind);
        }
    }
    return std::vector<double>(rank, otherwise); // NOLINT(modernize-return-braced-init-list)
}

void apply_calibration(ArrayInfo& info, const Json& ome, size_t level) {
    const Json& image = ome.at("multiscales").at(0);
    // Before 0.4 the axes were only names, and before 0.3 always these.
    const Json axes = image.value("axes", Json{"t", "c", "z", "y", "x"});
    std::vector<std::string> names;
    for (const Json& axis : axes) {
        names.push_back(axis.is_string() ? axis : axis.at("name"));
    }
    if (!name_axes(info.axes, names)) {
        damaged("the axes {} do not fit an array of shape {}", join(names), to_text(info.shape));
    }
    const auto scale = transformation(image.at("datasets").at(level), "scale", info.rank(), 1);
    const auto overall = transformation(image, "scale", info.rank(), 1);
    const auto shift =
        transformation(image.at("datasets").at(level), "translation", info.rank(), 0);
    const auto overall_shift = transformation(image, "translation", info.rank(), 0);
    info.is_labels = ome.contains("image-label");
    info.name = member(image, "name").is_string() ? image.at("name").get<std::string>() : "";
    for (size_t d = 0; d < info.rank(); ++d) {
        info.axes[d].translation = shift[d] * overall[d] + overall_shift[d];
        const Json& unit = member(axes.at(d), "unit");
        // The format has no way to say "unknown" but a scale of 1 with no unit.
        if (unit.is_string() || scale[d] * overall[d] != 1) {
            calibrate(info.axes[d], scale[d] * overall[d],
                      unit.is_string() ? unit.get<std::string>() : "");
        }
    }
    std::vector<std::string> channels;
    std::vector<std::string> colours;
    for (const Json& channel : member(member(ome, "omero"), "channels")) {
        const Json& label = member(channel, "label");
        channels.push_back(label.is_string() ? label.get<std::string>() : "");
        const Json& colour = member(channel, "color");
        colours.push_back(colour.is_string() ? colour.get<std::string>() : "");
    }
    set_channels(info, channels);
    set_colours(info, colours);
}

// A coarser level must lie where dicer's rule puts it, or viewers draw it in the wrong place.
void check_placement(ZarrImage& image, const Json& datasets, const Pyramid& rule) {
    const size_t rank = image.levels[0].info.rank();
    const auto full = transformation(datasets.at(0), "scale", rank, 1);
    const auto origin = transformation(datasets.at(0), "translation", rank, 0);
    for (size_t n = 0; n < std::min(datasets.size(), rule.level_count()); ++n) {
        const auto scale = transformation(datasets.at(n), "scale", rank, 1);
        const auto shift = transformation(datasets.at(n), "translation", rank, 0);
        const auto factors = level_factors(rule, rank, n);
        for (size_t d = 0; d < rank; ++d) {
            const double expected = rule.method == Method::nearest ? 0 : (scale[d] - full[d]) / 2;
            if (scale[d] != full[d] * factors[d] || shift[d] != origin[d] + expected) {
                image.metadata_faults.push_back(fmt::format(
                    "the scale or translation of level {} does not follow from level 0's", n));
                break;
            }
        }
    }
}

void check_description(ZarrImage& image, const Json& node) {
    const Json& ome = ome_of(node);
    const Json& multiscale = ome.at("multiscales").at(0);
    if (node.at("zarr_format") != 2 && !member(ome, "version").is_string()) {
        image.metadata_faults.emplace_back("its OME metadata states no version");
    }
    if (!image.rule) {
        return;
    }
    if (member(multiscale, "type") != method_name(image.rule->method)) {
        image.metadata_faults.emplace_back("its multiscales type is not the recorded method");
    }
    for (const Json& axis : multiscale.at("axes")) {
        if (member(axis, "type") != ome_axis_type({axis.at("name")})) {
            image.metadata_faults.push_back(
                fmt::format("its axis {} has the wrong type", axis.at("name").dump()));
        }
    }
}

} // namespace

const Json& ome_of(const Json& node) {
    const Json& attributes = member(node, "attributes");
    return attributes.contains("ome") || member(node, "zarr_format") != 2
               ? member(attributes, "ome")
               : attributes;
}

std::string checked_key(const std::string& path) {
    std::string key;
    for (const std::string& part : split(path, '/')) {
        if (part == "..") {
            fail("the path '{}' leads out of the store", path);
        }
        key = join_keys(key, part == "." ? "" : part);
    }
    return key;
}

std::vector<std::string> level_paths(const std::string& group, const Json& node) {
    std::vector<std::string> paths;
    for (const Json& dataset : ome_of(node).at("multiscales").at(0).at("datasets")) {
        paths.push_back(join_keys(group, checked_key(dataset.at("path"))));
    }
    return paths;
}

ZarrImage read_multiscale(const std::shared_ptr<const Store>& store, const std::string& group,
                          const Json& node) {
    const std::string name = node_name(*store, group, node);
    ZarrImage image{.description = {.format = "ome-zarr"}};
    for (const std::string& path : reading_json(name, [&] { return level_paths(group, node); })) {
        image.levels.push_back(read_zarr_array(store, path));
    }
    reading_json(name, [&] {
        if (image.levels.empty()) {
            damaged("the image has no levels");
        }
        for (size_t n = 0; n < image.levels.size(); ++n) {
            ArrayInfo& info = image.levels[n].info;
            const std::vector<Axis> own = info.axes;
            apply_calibration(info, ome_of(node), n);
            if (!own[0].guessed && axis_names(own) != axis_names(info.axes)) {
                image.metadata_faults.push_back(
                    fmt::format("the dimension_names of level {} are not the image's axes", n));
            }
            image.description.levels.push_back(info.shape);
        }
        if (const Json& record = dicer_record(node.at("attributes")); !record.is_null()) {
            image.rule = parse_pyramid(record, image.levels[0].info);
            check_placement(image, ome_of(node).at("multiscales").at(0).at("datasets"),
                            *image.rule);
        }
        check_description(image, node);
    });
    return image;
}

} // namespace dicer::zarr
