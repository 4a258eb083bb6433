#include "formats/zarr/plate_metadata.h"

#include "core/array/text.h"
#include "core/dataset/record.h"
#include "formats/zarr/ome_metadata.h"
#include "formats/zarr/zarr_json.h"

#include <algorithm>
#include <map>
#include <optional>
#include <set>

namespace dicer::zarr {
namespace {

// Some writers put a number where a name belongs.
std::string listed_name(const Json& value) {
    if (value.is_number_integer()) {
        return value.dump();
    }
    return value.is_string() ? value.get<std::string>() : "";
}

std::optional<int64_t> listed_count(const Json& item, const char* key, int64_t least) {
    const auto number = to_number<int64_t>(listed_name(member(item, key)));
    return number && *number >= least ? number : std::nullopt;
}

std::optional<std::string> listed_text(const Json& item, const char* key) {
    const Json& value = member(item, key);
    return value.is_string() ? std::optional(value.get<std::string>()) : std::nullopt;
}

class PlateReader {
public:
    explicit PlateReader(const ZarrTree& tree) : tree_(tree) {
        for (const Entry& entry : tree.entries) {
            if (entry.role == Role::image && entry.id == entry.well + "/" + entry.field) {
                present_[entry.well].insert(entry.field);
            }
        }
    }

    Plate read(const Json& json, const Json& record) {
        plate_.is_dicers = record.contains(plate_mark);
        plate_.name = listed_name(member(json, "name"));
        for (const Json& row : member(json, "rows")) {
            plate_.rows.push_back(listed_name(member(row, "name")));
        }
        for (const Json& column : member(json, "columns")) {
            plate_.columns.push_back(listed_name(member(column, "name")));
        }
        for (const Json& item : member(json, "acquisitions")) {
            plate_.acquisitions.push_back(
                {.id = listed_count(item, "id", 0).value_or(std::ssize(plate_.acquisitions)),
                 .name = listed_text(item, "name"),
                 .description = listed_text(item, "description"),
                 .most_fields = listed_count(item, "maximumfieldcount", 1),
                 .start = listed_count(item, "starttime", 0),
                 .end = listed_count(item, "endtime", 0)});
        }
        for (const Json& item : member(json, "wells")) {
            read_well(item);
        }
        if (plate_.is_dicers) {
            check_against_record(json, record);
        }
        return std::move(plate_);
    }

private:
    // The path decides, as that is where the images are.
    size_t index_of(const std::string& name, std::vector<std::string>& names, const Json& item,
                    const char* key) {
        const int64_t index = std::ranges::find(names, name) - names.begin();
        const auto stated = listed_count(item, key, 0);
        if (index == std::ssize(names) || (stated != index && (stated || plate_.is_dicers))) {
            plate_.faults.push_back(fmt::format("the {} of its well {} does not lead to '{}'", key,
                                                listed_name(member(item, "path")), name));
        }
        if (index == std::ssize(names)) {
            names.push_back(name);
        }
        return static_cast<size_t>(index);
    }

    void read_well(const Json& item) {
        const std::string path = checked_key(listed_name(member(item, "path")));
        const std::vector<std::string> names = split(path, '/');
        if (names.size() != 2 || !listed_.insert(path).second) {
            plate_.faults.push_back(
                fmt::format("its well '{}' is listed twice, or is no row and column", path));
            return;
        }
        Well well{.row = index_of(names[0], plate_.rows, item, "rowIndex"),
                  .column = index_of(names[1], plate_.columns, item, "columnIndex"),
                  .fields = read_fields(path)};
        if (well.fields.empty()) {
            plate_.faults.push_back(fmt::format("its well {} has no image", path));
        } else {
            plate_.wells.push_back(std::move(well));
        }
    }

    std::vector<WellField> read_fields(const std::string& well) {
        const Json node = read_node(*tree_.store, well);
        const Json& images = member(member(ome_of(node), "well"), "images");
        std::set<std::string>& present = present_[well];
        std::vector<WellField> fields;
        for (const Json& item : images) {
            const std::string name = checked_key(listed_name(member(item, "path")));
            if (present.erase(name) == 0) {
                plate_.faults.push_back(
                    fmt::format("its well {} lists the field '{}' twice, or lacks it", well, name));
                continue;
            }
            fields.push_back({name, join_keys(well, name), listed_count(item, "acquisition", 0)});
        }
        if (images.is_null() && !plate_.is_dicers) { // some writers leave the list out
            for (const std::string& name : present) {
                fields.push_back({.name = name, .entry = join_keys(well, name)});
            }
            std::ranges::sort(fields, naturally_before, &WellField::name);
        }
        return fields;
    }

    void check_against_record(const Json& json, const Json& record) {
        const std::map<std::string, std::string> places = places_on(plate_, tree_.entries);
        for (const Json& array : member(record, "arrays")) {
            if (!places.contains(listed_name(array))) {
                plate_.faults.push_back(
                    fmt::format("its array {} is not on the plate's map", listed_name(array)));
            }
        }
        if (member(json, "field_count") < plate_.most_fields()) {
            plate_.faults.emplace_back("its field_count is less than that of one of its wells");
        }
    }

    const ZarrTree& tree_;
    std::map<std::string, std::set<std::string>> present_; // the fields, by their wells
    std::set<std::string> listed_;
    Plate plate_;
};

Json names_json(const std::vector<std::string>& names) {
    Json list = Json::array();
    for (const std::string& name : names) {
        list.push_back({{"name", name}});
    }
    return list;
}

bool has_only_plate_keys(const Json& value) {
    static const std::vector<std::string> known =
        split("version name rows columns wells path rowIndex columnIndex field_count acquisitions "
              "id description maximumfieldcount starttime endtime images acquisition",
              ' ');
    if (!value.is_structured()) {
        return true;
    }
    const auto items = value.items();
    return std::all_of(items.begin(), items.end(), [&](const auto& item) {
        return (value.is_array() || std::ranges::count(known, item.key()) > 0) &&
               has_only_plate_keys(item.value());
    });
}

} // namespace

std::vector<Plate> read_plates(const ZarrTree& tree) {
    const Json& json = member(ome_of(tree.root), "plate");
    const Json& record = dicer_record(member(tree.root, "attributes"));
    if (json.is_null() && !record.contains(plate_mark)) {
        return {};
    }
    return {
        reading_json(tree.store->name(""), [&] { return PlateReader(tree).read(json, record); })};
}

Json plate_json(const Plate& plate, int version) {
    Json json{{"version", version == 2 ? "0.4" : "0.5"},
              {"name", plate.name},
              {"rows", names_json(plate.rows)},
              {"columns", names_json(plate.columns)},
              {"field_count", plate.most_fields()}};
    for (const Well& well : plate.wells) {
        json["wells"].push_back(
            {{"path", plate.path_of(well)}, {"rowIndex", well.row}, {"columnIndex", well.column}});
    }
    for (const Acquisition& acquisition : plate.acquisitions) {
        Json item{{"id", acquisition.id}};
        const auto add = [&](const char* key, const auto& value) {
            if (value) {
                item[key] = *value;
            }
        };
        add("name", acquisition.name);
        add("description", acquisition.description);
        add("maximumfieldcount", acquisition.most_fields);
        add("starttime", acquisition.start);
        add("endtime", acquisition.end);
        json["acquisitions"].push_back(std::move(item));
    }
    return json;
}

Json well_json(const Well& well, int version) {
    Json json = version == 2 ? Json{{"version", "0.4"}} : Json::object();
    for (const WellField& field : well.fields) {
        json["images"].push_back({{"path", field.name}});
        if (field.acquisition) {
            json["images"].back()["acquisition"] = *field.acquisition;
        }
    }
    return json;
}

bool is_plate_map(const std::string& name, const Json& value) {
    return (name == "plate" || name == "well") && has_only_plate_keys(value);
}

} // namespace dicer::zarr
