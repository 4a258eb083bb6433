// The map of a plate: which image is which field of which well.
#pragma once

#include "core/dataset/entry.h"

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

namespace dicer {

// Among an output's held metadata once its map is proved to be the source's.
inline constexpr const char* proved_map_key = "plate_map";

// One run over the plate.
struct Acquisition {
    int64_t id = 0;
    std::optional<std::string> name;
    std::optional<std::string> description;
    std::optional<int64_t> most_fields; // in one well
    std::optional<int64_t> start;       // in seconds since 1970, as is the next
    std::optional<int64_t> end;

    bool operator==(const Acquisition&) const = default;
};

struct WellField {
    std::string name;
    std::string entry; // the id of its image
    std::optional<int64_t> acquisition;
};

struct Well {
    size_t row = 0;
    size_t column = 0;
    std::vector<WellField> fields; // at least one
};

struct Plate {
    std::string name;
    std::vector<std::string> rows; // with those that have no well, as are the columns
    std::vector<std::string> columns;
    std::vector<Well> wells;
    std::vector<Acquisition> acquisitions;
    std::vector<std::string> faults; // where its own metadata does not add up
    bool is_dicers = false;          // so that such a fault is damage, and no writer's habit
    bool is_inferred = false; // from the names of its wells, which are all that the source says

    // Such as B/3.
    std::string path_of(const Well& well) const {
        return rows.at(well.row) + "/" + columns.at(well.column);
    }
    size_t field_count() const;
    // In one well.
    size_t most_fields() const;
};

// From each image's well and field. Lettered rows start at A and numbered columns at 1, whether or
// not those have a well. It has no wells if the entries name none.
Plate plate_of_entries(const std::vector<Entry>& entries);

// By the entries' ids, where the fields and their label images lie: B/3/0 or B/3/0/labels/cells.
std::map<std::string, std::string> places_on(const Plate& plate, const std::vector<Entry>& entries);

// What keeps `found` from being the map `wanted`. Which entries the fields are does not count.
std::vector<std::string> plate_differences(const Plate& wanted, const Plate& found);

} // namespace dicer
