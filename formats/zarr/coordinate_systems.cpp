#include "formats/zarr/coordinate_systems.h"

#include <string>
#include <vector>

namespace dicer::zarr {
namespace {

// Drafts gave the name alone.
const Json& output_name(const Json& step) {
    const Json& output = member(step, "output");
    return output.is_object() ? member(output, "name") : output;
}

const Json& own_axes(const Json& image) {
    const Json& systems = image.at("coordinateSystems");
    const Json& name =
        output_name(image.at("datasets").at(0).at("coordinateTransformations").at(0));
    for (const Json& system : systems) {
        if (member(system, "name") == name) {
            return system.at("axes");
        }
    }
    if (systems.size() != 1) {
        damaged("its levels lead to the coordinate system {}, which it does not have", name.dump());
    }
    return systems.at(0).at("axes");
}

// Steps in any order, which come to one scale and then one translation.
struct Placement {
    std::vector<double> scale;
    std::vector<double> translation;
    Json others = Json::array();

    void add(const Json& step) {
        const std::string type = step.at("type");
        if (type == "sequence") {
            for (const Json& inner : step.at("transformations")) {
                add(inner);
            }
            return;
        }
        if ((type != "scale" && type != "translation") || !step.contains(type)) {
            others.push_back(step);
            return;
        }
        const std::vector<double> terms = step.at(type);
        if (terms.size() != scale.size()) {
            damaged("a {} does not have one value for each axis", type);
        }
        for (size_t d = 0; d < terms.size(); ++d) {
            if (type == "scale") {
                scale[d] *= terms[d];
                translation[d] *= terms[d];
            } else {
                translation[d] += terms[d];
            }
        }
    }
};

} // namespace

Json in_own_system(Json image) {
    if (!image.contains("coordinateSystems")) {
        return image;
    }
    Json axes = own_axes(image);
    for (Json& dataset : image.at("datasets")) {
        Placement placement{.scale = std::vector<double>(axes.size(), 1),
                            .translation = std::vector<double>(axes.size(), 0)};
        for (const Json& step : member(dataset, "coordinateTransformations")) {
            placement.add(step);
        }
        Json& steps = dataset["coordinateTransformations"] = placement.others;
        steps.push_back({{"type", "scale"}, {"scale", placement.scale}});
        steps.push_back({{"type", "translation"}, {"translation", placement.translation}});
    }
    image["axes"] = std::move(axes);
    Json onward = member(image, "coordinateTransformations");
    image.erase("coordinateTransformations");
    image["otherTransformations"] = std::move(onward);
    return image;
}

} // namespace dicer::zarr
