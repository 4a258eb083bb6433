#include "cli/plate_report.h"

#include "cli/reports.h"
#include "cli/terminal.h"
#include "core/array/text.h"

#include <algorithm>
#include <map>
#include <optional>
#include <vector>

namespace dicer {
namespace {

size_t widest_name(const std::vector<std::string>& names) {
    return std::ranges::max(names, {}, &std::string::size).size();
}

std::string grid_text(const Plate& plate) {
    constexpr size_t most_cells = 65536;
    if (plate.rows.size() * plate.columns.size() > most_cells) {
        return "";
    }
    std::map<std::pair<size_t, size_t>, size_t> counts;
    for (const Well& well : plate.wells) {
        counts[{well.row, well.column}] = well.fields.size();
    }
    const size_t margin = widest_name(plate.rows);
    const size_t width =
        std::max(widest_name(plate.columns), std::to_string(plate.most_fields()).size()) + 1;
    std::string line(margin + 1, ' ');
    for (const std::string& column : plate.columns) {
        line += fmt::format("{:>{}}", column, width);
    }
    std::string text = printable(line) + "\n";
    for (size_t row = 0; row < plate.rows.size(); ++row) {
        line = plate.rows[row];
        line.resize(margin + 1, ' ');
        for (size_t column = 0; column < plate.columns.size(); ++column) {
            const auto count = counts.find({row, column});
            line += fmt::format("{:>{}}",
                                count == counts.end() ? "." : std::to_string(count->second), width);
        }
        text += printable(line) + "\n";
    }
    return text;
}

template <class Known> Json known_or_null(const std::optional<Known>& value) {
    return value ? Json(*value) : Json();
}

} // namespace

std::string plate_map_text(const Plate& plate) {
    std::vector<std::string> runs;
    for (const Acquisition& run : plate.acquisitions) {
        runs.push_back(run.name ? fmt::format("{} ({})", run.id, *run.name)
                                : std::to_string(run.id));
    }
    return "\n" +
           table_text({{"plate", printable(plate.name)},
                       {"wells", fmt::format("{} of {} x {}", plate.wells.size(), plate.rows.size(),
                                             plate.columns.size())},
                       {"fields", std::to_string(plate.field_count())},
                       {"acquired", printable(join(runs))}}) +
           "\n" + grid_text(plate);
}

Json plate_map_json(const Plate& plate) {
    Json json{{"name", plate.name.empty() ? Json() : Json(plate.name)},
              {"rows", plate.rows},
              {"columns", plate.columns},
              {"acquisitions", Json::array()}};
    for (const Acquisition& run : plate.acquisitions) {
        json["acquisitions"].push_back({{"id", run.id},
                                        {"name", known_or_null(run.name)},
                                        {"description", known_or_null(run.description)},
                                        {"start", known_or_null(run.start)},
                                        {"end", known_or_null(run.end)}});
    }
    for (const Well& well : plate.wells) {
        Json fields;
        for (const WellField& field : well.fields) {
            fields.push_back({{"name", field.name},
                              {"array", field.entry},
                              {"acquisition", known_or_null(field.acquisition)}});
        }
        json["wells"].push_back({{"path", plate.path_of(well)},
                                 {"row", plate.rows[well.row]},
                                 {"column", plate.columns[well.column]},
                                 {"fields", std::move(fields)}});
    }
    return json;
}

} // namespace dicer
