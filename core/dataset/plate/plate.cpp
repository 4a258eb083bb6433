#include "core/dataset/plate/plate.h"

#include "core/array/text.h"
#include "core/dataset/plate/well_names.h"

#include <algorithm>
#include <functional>
#include <set>

namespace dicer {
namespace {

using NamesInOrder = std::set<std::string, decltype(&naturally_before)>;

// All from the first up to the last that is used, if the names are such a count.
std::vector<std::string>
whole_count(const NamesInOrder& used,
            const std::function<std::optional<int64_t>(const std::string&)>& number_of,
            const std::function<std::string(int64_t)>& name_of) {
    int64_t last = 0;
    for (const std::string& name : used) {
        const int64_t number = number_of(name).value_or(-1);
        if (number < 0 || number >= most_plate_columns || name_of(number) != name) {
            return {used.begin(), used.end()};
        }
        last = std::max(last, number);
    }
    std::vector<std::string> names;
    for (int64_t number = 0; number <= last; ++number) {
        names.push_back(name_of(number));
    }
    return names;
}

std::vector<std::string> whole_columns(const NamesInOrder& used) {
    return whole_count(
        used, [](const std::string& name) { return to_number<int32_t>(name).value_or(0) - 1LL; },
        [](int64_t number) { return std::to_string(number + 1); });
}

size_t position_of(const std::vector<std::string>& names, const std::string& name) {
    return static_cast<size_t>(std::ranges::find(names, name) - names.begin());
}

std::string fields_text(const Well& well, bool with_acquisitions) {
    std::vector<std::string> fields;
    for (const WellField& field : well.fields) {
        fields.push_back(with_acquisitions && field.acquisition
                             ? fmt::format("{} of acquisition {}", field.name, *field.acquisition)
                             : field.name);
    }
    return join(fields);
}

std::map<std::string, std::string> fields_by_well(const Plate& plate, bool with_acquisitions) {
    std::map<std::string, std::string> wells;
    for (const Well& well : plate.wells) {
        wells.emplace(plate.path_of(well), fields_text(well, with_acquisitions));
    }
    return wells;
}

// Where the source only names its wells, other writers have their own lists of rows and columns,
// and put every field into an acquisition.
bool only_wells_count(const Plate& wanted, const Plate& found) {
    return wanted.is_inferred && !found.is_dicers;
}

void add_well_differences(const Plate& wanted, const Plate& found, std::vector<std::string>& all) {
    const std::map<std::string, std::string> before =
        fields_by_well(wanted, !only_wells_count(wanted, found));
    const std::map<std::string, std::string> after =
        fields_by_well(found, !only_wells_count(wanted, found));
    for (const auto& [path, fields] : before) {
        if (const auto same = after.find(path); same == after.end()) {
            all.push_back(fmt::format("it lacks the well {}", path));
        } else if (same->second != fields) {
            all.push_back(fmt::format("its well {} has the fields {}, and the source's has {}",
                                      path, same->second, fields));
        }
    }
    for (const auto& [path, fields] : after) {
        if (!before.contains(path)) {
            all.push_back(fmt::format("it has a well {}, and the source has none", path));
        }
    }
}

} // namespace

size_t Plate::field_count() const {
    size_t count = 0;
    for (const Well& well : wells) {
        count += well.fields.size();
    }
    return count;
}

size_t Plate::most_fields() const {
    size_t most = 0;
    for (const Well& well : wells) {
        most = std::max(most, well.fields.size());
    }
    return most;
}

Plate plate_of_entries(const std::vector<Entry>& entries) {
    NamesInOrder rows(naturally_before);
    NamesInOrder columns(naturally_before);
    std::map<std::string, std::vector<WellField>> fields;
    for (const Entry& entry : entries) {
        const std::vector<std::string> well = split(entry.well, '/');
        if (well.size() == 2 && entry.role == Role::image) {
            rows.insert(well[0]);
            columns.insert(well[1]);
            fields[entry.well].push_back({.name = entry.field, .entry = entry.id});
        }
    }
    Plate plate{.rows = whole_count(rows, row_number, row_letters),
                .columns = whole_columns(columns),
                .is_inferred = true};
    for (auto& [path, own] : fields) {
        const std::vector<std::string> well = split(path, '/');
        std::ranges::stable_sort(own, naturally_before, &WellField::name);
        plate.wells.push_back({.row = position_of(plate.rows, well[0]),
                               .column = position_of(plate.columns, well[1]),
                               .fields = std::move(own)});
    }
    std::ranges::sort(plate.wells, {},
                      [](const Well& well) { return std::pair(well.row, well.column); });
    return plate;
}

std::map<std::string, std::string> places_on(const Plate& plate,
                                             const std::vector<Entry>& entries) {
    std::map<std::string, std::string> places;
    for (const Well& well : plate.wells) {
        for (const WellField& field : well.fields) {
            places.emplace(field.entry, plate.path_of(well) + "/" + field.name);
        }
    }
    for (const Entry& entry : entries) {
        const bool is_labels = entry.role == Role::labels && entry.parent;
        if (const auto image = is_labels ? places.find(*entry.parent) : places.end();
            image != places.end()) {
            places.emplace(entry.id, image->second + "/labels/" + entry.name);
        }
    }
    return places;
}

std::vector<std::string> plate_differences(const Plate& wanted, const Plate& found) {
    std::vector<std::string> all;
    add_well_differences(wanted, found, all);
    if (only_wells_count(wanted, found)) {
        return all;
    }
    for (const auto& [what, names] :
         {std::pair("rows", &Plate::rows), std::pair("columns", &Plate::columns)}) {
        if (wanted.*names != found.*names) {
            all.push_back(fmt::format("its {} are {}, and the source's are {}", what,
                                      join(found.*names, ","), join(wanted.*names, ",")));
        }
    }
    if (!wanted.name.empty() && wanted.name != found.name) {
        all.push_back(
            fmt::format("it is called '{}', and the source's '{}'", found.name, wanted.name));
    }
    if (wanted.acquisitions != found.acquisitions) {
        all.emplace_back("its acquisitions are not the source's");
    }
    return all;
}

} // namespace dicer
