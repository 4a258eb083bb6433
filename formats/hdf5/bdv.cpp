// BigDataViewer: /tTTTTT/sSS/LEVEL/cells, described by an XML file.
#include "core/array/text.h"
#include "core/dataset/meaning.h"
#include "core/dataset/stacked.h"
#include "core/store/files.h"
#include "formats/hdf5/hdf5_conventions.h"
#include "formats/hdf5/hdf5_inventory.h"
#include "formats/hdf5/hdf5_links.h"

#include <pugixml.hpp>

#include <algorithm>
#include <array>
#include <cmath>
#include <iterator>
#include <sstream>

namespace dicer::hdf5 {
namespace {

bool is_numbered(const std::string& name, char letter) {
    return name.size() > 2 && name[0] == letter && to_number<size_t>(name.substr(1));
}

std::vector<std::string> numbered_groups(const H5Id& file, char letter) {
    std::vector<std::string> names = h5_children(file);
    std::erase_if(names, [&](const std::string& name) { return !is_numbered(name, letter); });
    std::ranges::sort(names, naturally_before);
    return names;
}

std::string wanted_setup(const std::string& array) { return Path(array).relative_path(); }

pugi::xml_node setup_node(const pugi::xml_document& xml, const std::string& setup) {
    for (const pugi::xml_node node :
         xml.first_element_by_path("SpimData/SequenceDescription/ViewSetups")
             .children("ViewSetup")) {
        if (to_number<size_t>(node.child_value("id")) == to_number<size_t>(setup.substr(1))) {
            return node;
        }
    }
    return {};
}

// Whether the setups are one view in several channels, and not tiles or angles.
bool differ_only_in_channel(const pugi::xml_document& xml, const std::vector<std::string>& setups) {
    const auto view_of = [&](const std::string& setup) {
        const pugi::xml_node node = setup_node(xml, setup);
        const pugi::xml_node attributes = node.child("attributes");
        return join({node.child_value("size"), node.child("voxelSize").child_value("size"),
                     attributes.child_value("tile"), attributes.child_value("angle"),
                     attributes.child_value("illumination")});
    };
    std::vector<std::string> channels;
    for (const std::string& setup : setups) {
        const std::string channel =
            setup_node(xml, setup).child("attributes").child_value("channel");
        if (channel.empty() || std::ranges::count(channels, channel) > 0 ||
            view_of(setup) != view_of(setups[0])) {
            return false;
        }
        channels.push_back(channel);
    }
    return true;
}

Dataset bdv_cells(const H5Id& file, const std::string& time, const std::string& setup,
                  size_t level) {
    const auto lock = lock_hdf5();
    Hdf5Array array = open_hdf5_array(file, fmt::format("/{}/{}/{}/cells", time, setup, level));
    ArrayInfo& info = array.description.info;
    // Newer files say what they hold; the others keep uint16 in int16.
    const std::string stated = h5_string(h5_open(file, setup), "dataType");
    if (is_integer(info.type) &&
        (stated.empty() ? info.type.bytes == 2 : stated.starts_with("uint"))) {
        info.type.kind = array.type.stored.type.kind = Kind::unsigned_integer;
    }
    if (!name_axes(info.axes, {"z", "y", "x"})) {
        damaged("{} is not a volume", array.name);
    }
    return hdf5_dataset(std::move(array));
}

// Sizes and factors are listed as x, y, z.
void read_voxel_size(pugi::xml_node setup, std::span<const double> factors, ArrayInfo& info) {
    const pugi::xml_node voxel = setup.child("voxelSize");
    const std::vector<std::string> sizes = split(trimmed(voxel.child_value("size")), ' ');
    for (size_t n = 0; n < 3 && sizes.size() == 3; ++n) {
        calibrate(info.axes[info.rank() - 1 - n],
                  to_number<double>(sizes[n]).value_or(0) * factors[n], voxel.child_value("unit"));
    }
}

// Those of these setups that shift, turn or shear their view, by time and setup.
Json registrations(const pugi::xml_document& xml, const std::vector<std::string>& setups) {
    Json found;
    for (const pugi::xml_node view :
         xml.first_element_by_path("SpimData/ViewRegistrations").children("ViewRegistration")) {
        const std::string setup = view.attribute("setup").value();
        if (std::ranges::none_of(setups, [&](const std::string& name) {
                return to_number<size_t>(name.substr(1)) == to_number<size_t>(setup);
            })) {
            continue;
        }
        Json steps;
        bool is_only_scaled = true;
        for (const pugi::xml_node step : view.children("ViewTransform")) {
            const std::string_view text = trimmed(step.child_value("affine"));
            const std::vector<std::string> terms = split(text, ' '); // three rows of four
            for (size_t n = 0; n < terms.size(); ++n) {
                const double term = to_number<double>(terms[n]).value_or(NAN);
                is_only_scaled = is_only_scaled && (n % 5 == 0 ? term > 0 : term == 0);
            }
            steps.push_back(text);
        }
        if (!is_only_scaled) {
            found["registrations"][view.attribute("timepoint").value()][setup] = steps;
        }
    }
    return found;
}

// How far a view's registration shifts it, in voxels along x, y and z; nothing if it also turns it.
std::array<double, 3> shift_in_voxels(const pugi::xml_document& xml, const std::string& time,
                                      const std::string& setup) {
    constexpr size_t row = 4;
    std::array<double, 3> shift{};
    for (const pugi::xml_node view :
         xml.first_element_by_path("SpimData/ViewRegistrations").children("ViewRegistration")) {
        if (to_number<size_t>(view.attribute("setup").value()) !=
                to_number<size_t>(setup.substr(1)) ||
            to_number<size_t>(view.attribute("timepoint").value()) !=
                to_number<size_t>(time.substr(1))) {
            continue;
        }
        // The first step is applied last, so each takes the shift so far into its own input's
        // units.
        for (const pugi::xml_node step : view.children("ViewTransform")) {
            std::istringstream text(step.child_value("affine"));
            const std::vector<double> terms{std::istream_iterator<double>(text), {}};
            if (terms.size() != 3 * row) {
                return {};
            }
            for (size_t n = 0; n < 3; ++n) {
                const auto own = std::span(terms).subspan(n * row, row);
                if (!(own[n] > 0) || own[(n + 1) % 3] != 0 || own[(n + 2) % 3] != 0) {
                    return {};
                }
                shift.at(n) = (shift.at(n) + own[3]) / own[n];
            }
        }
    }
    return shift;
}

// A coarser voxel lies in the middle of those that it stands for.
void place_view(const std::array<double, 3>& shift, std::span<const double> factors,
                ArrayInfo& info) {
    for (size_t n = 0; n < 3; ++n) {
        Axis& axis = info.axes[info.rank() - 1 - n];
        const double start =
            (shift.at(n) + (factors[n] - 1) / 2) * axis.scale.value_or(0) / factors[n];
        axis.translation = std::isnormal(start) ? start : 0;
    }
}

struct BdvFile {
    H5Id file;
    pugi::xml_document xml;
    std::vector<std::string> times;
    Description whole; // with the XML as its metadata
};

// Several setups are the channels of one image.
Dataset bdv_image(const BdvFile& bdv, const std::vector<std::string>& setups, size_t level) {
    const H5Id& file = bdv.file;
    const pugi::xml_document& xml = bdv.xml;
    const std::vector<std::string>& times = bdv.times;
    const std::vector<double> factors = h5_values(h5_open(file, setups[0] + "/resolutions"));
    require_level(level, factors.size() / 3);
    const auto cells = [=](int64_t n) {
        return bdv_cells(file, times[n / setups.size()], setups[n % setups.size()], level);
    };

    Shape outer;
    std::vector<Axis> axes;
    for (const auto& [name, count] :
         {std::pair("t", times.size()), std::pair("c", setups.size())}) {
        if (count > 1) {
            outer.push_back(static_cast<int64_t>(count));
            axes.push_back({.name = name});
        }
    }
    Stack stack = make_stack(outer, axes, cells(0).description.info);
    read_voxel_size(setup_node(xml, setups[0]), std::span(factors).subspan(3 * level), stack.info);
    place_view(shift_in_voxels(xml, times[0], setups[0]), std::span(factors).subspan(3 * level),
               stack.info);
    std::vector<std::string> names;
    names.reserve(setups.size());
    for (const std::string& setup : setups) {
        names.emplace_back(setups.size() > 1 ? setup_node(xml, setup).child_value("name") : "");
    }
    set_channels(stack.info, names);

    Dataset dataset = stacked(stack, {cells});
    Description& description = dataset.description;
    description.format = "bdv";
    for (size_t n = 0; n < factors.size() / 3; ++n) {
        Shape& shape = description.levels.emplace_back(
            bdv_cells(file, times[0], setups[0], n).description.info.shape);
        shape.insert(shape.begin(), outer.begin(), outer.end());
    }
    share_metadata(description, bdv.whole);
    add_orientation(description, registrations(xml, setups));
    return dataset;
}

void take_bdv_inventory(const BdvFile& bdv, const std::vector<std::string>& setups,
                        Inventory& inventory) {
    std::set<std::string> parts;
    for (const std::string& setup : setups) {
        const size_t levels = h5_values(h5_open(bdv.file, setup + "/resolutions")).size() / 3;
        for (const char* name : {"", "/resolutions", "/subdivisions"}) {
            parts.insert("/" + setup + name);
        }
        for (size_t n = 0; n < bdv.times.size() * levels; ++n) {
            parts.insert(fmt::format("/{}/{}/{}/cells", bdv.times[n / levels], setup, n % levels));
        }
    }
    const auto part_of = [&](const std::string& path) {
        return parts.contains(path) || path.starts_with("/__DATA_TYPES__/") ? Part::image
                                                                            : Part::unknown;
    };
    take_hdf5_inventory(
        bdv.file,
        {.part_of = part_of,
         .is_structure = [](const std::string& name) { return name == "dataType"; }},
        inventory);
    if (bdv.whole.metadata && !inventory.held.lacks(0, *bdv.whole.metadata).empty()) {
        inventory.add_note("the BigDataViewer XML");
    }
}

} // namespace

bool is_bdv(const H5Id& file, const std::string& array) {
    const std::vector<std::string> setups = numbered_groups(file, 's');
    return !setups.empty() && h5_exists(file, setups[0] + "/resolutions") &&
           !numbered_groups(file, 't').empty() &&
           (array.empty() || is_numbered(wanted_setup(array), 's'));
}

Container open_bdv(const H5Id& file, const std::string& array, Path xml_path) {
    if (xml_path.empty()) {
        xml_path = with_ending(file_of(file), ".xml");
    }
    const std::string text =
        is_file(xml_path) ? open_input_file(xml_path).head(max_metadata_bytes) : "";
    const auto bdv = std::make_shared<BdvFile>();
    bdv->file = file;
    bdv->xml.load_buffer(text.data(), text.size());
    bdv->times = numbered_groups(file, 't');
    keep_metadata(bdv->whole, "bdv_xml", text);
    const std::vector<std::string> setups = numbered_groups(file, 's');
    if (array.empty() && differ_only_in_channel(bdv->xml, setups)) {
        Container container = single_array(
            file_of(file), "bdv", [=](size_t level) { return bdv_image(*bdv, setups, level); });
        container.take_inventory = [=](const std::vector<std::string>&, Inventory& inventory) {
            take_bdv_inventory(*bdv, setups, inventory);
        };
        return container;
    }
    Container container{
        .name = file_of(file), .format = "bdv", .needs_choice = array.empty() && setups.size() > 1};
    for (const std::string& setup : setups) {
        container.entries.push_back(
            {.id = setup, .name = setup_node(bdv->xml, setup).child_value("name")});
    }
    container.take_inventory = [bdv](const std::vector<std::string>& ids, Inventory& inventory) {
        take_bdv_inventory(*bdv, ids, inventory);
    };
    container.open = [=](const std::string& id, size_t level) -> std::optional<Dataset> {
        const std::string setup = id.empty() ? setups[0] : wanted_setup(id);
        if (std::ranges::count(setups, setup) == 0) {
            return std::nullopt;
        }
        Dataset dataset = bdv_image(*bdv, {setup}, level);
        dataset.description.entry = setup;
        return dataset;
    };
    return container;
}

Path bdv_data_file(const Path& path) {
    const std::string text = open_input_file(path).head(max_metadata_bytes);
    pugi::xml_document xml;
    xml.load_buffer(text.data(), text.size());
    const std::string name =
        xml.first_element_by_path("SpimData/SequenceDescription/ImageLoader").child_value("hdf5");
    if (name.empty()) {
        fail("{} is a BigDataViewer dataset that is not kept in HDF5; convert its images instead",
             path.string());
    }
    return beside(path, name);
}

} // namespace dicer::hdf5
