#include "formats/tiff/ome_plates.h"

#include "core/array/text.h"
#include "core/dataset/json.h"
#include "core/dataset/plate/well_names.h"
#include "formats/tiff/ome_elements.h"

#include <algorithm>
#include <chrono>
#include <map>
#include <optional>
#include <string>

namespace dicer::tiff {
namespace {

std::optional<int64_t> plate_number(pugi::xml_node node, const char* name, int64_t least) {
    const auto number = to_number<int64_t>(node.attribute(name).value());
    return number && *number >= least && *number <= most_plate_columns ? number : std::nullopt;
}

// From 2024-03-09T14:05:00, perhaps with decimals and a zone. Without one it is taken for UTC.
std::optional<int64_t> epoch_seconds(std::string_view text) {
    constexpr std::string_view form = "YYYY-MM-DDThh:mm:ss";
    if (text.size() < form.size()) {
        return std::nullopt;
    }
    const auto part = [&](size_t at, size_t size) {
        return to_number<uint16_t>(text.substr(std::min(at, text.size()), size)).value_or(0);
    };
    const std::chrono::year_month_day day{std::chrono::year(part(0, 4)),
                                          std::chrono::month(part(5, 2)),
                                          std::chrono::day(part(8, 2))};
    std::chrono::seconds time =
        std::chrono::sys_days(day).time_since_epoch() + std::chrono::hours(part(11, 2)) +
        std::chrono::minutes(part(14, 2)) + std::chrono::seconds(part(17, 2));
    if (const size_t zone = text.find_first_of("+-", form.size()); zone < text.size()) {
        const auto ahead =
            std::chrono::hours(part(zone + 1, 2)) + std::chrono::minutes(part(zone + 4, 2));
        time -= text[zone] == '+' ? ahead : -ahead;
    }
    return day.ok() && time.count() >= 0 ? std::optional(time.count()) : std::nullopt;
}

std::vector<std::string> line_names(size_t count, bool are_letters) {
    std::vector<std::string> names;
    for (int64_t n = 0; n < static_cast<int64_t>(count); ++n) {
        names.push_back(are_letters ? row_letters(n) : std::to_string(n + 1));
    }
    return names;
}

// Returns their ids by those of their well samples.
std::map<std::string_view, int64_t> read_acquisitions(pugi::xml_node node, Plate& plate) {
    std::map<std::string_view, int64_t> by_sample;
    for (const pugi::xml_node run : children(node, "PlateAcquisition")) {
        Acquisition acquisition{
            .id = std::ssize(plate.acquisitions),
            .name = valid_utf8(run.attribute("Name").as_string(run.attribute("ID").value())),
            .start = epoch_seconds(run.attribute("StartTime").value()),
            .end = epoch_seconds(run.attribute("EndTime").value())};
        if (const pugi::xml_node description = child(run, "Description")) {
            acquisition.description = valid_utf8(description.text().get());
        }
        for (const pugi::xml_node sample : children(run, "WellSampleRef")) {
            by_sample.emplace(sample.attribute("ID").value(), acquisition.id);
        }
        acquisition.most_fields = plate_number(run, "MaximumFieldCount", 1);
        plate.acquisitions.push_back(std::move(acquisition));
    }
    return by_sample;
}

// Where the XML does not say it.
void count_acquired_fields(Plate& plate) {
    std::vector<int64_t> most(plate.acquisitions.size(), 1);
    for (const Well& well : plate.wells) {
        std::map<int64_t, int64_t> counts;
        for (const WellField& field : well.fields) {
            if (const auto id = field.acquisition) {
                most[*id] = std::max(most[*id], ++counts[*id]);
            }
        }
    }
    for (Acquisition& acquisition : plate.acquisitions) {
        acquisition.most_fields = acquisition.most_fields.value_or(most[acquisition.id]);
    }
}

using ImageNumbers = std::map<std::string_view, size_t>; // by their ids
using SamplesByWell = std::map<std::pair<size_t, size_t>, std::vector<pugi::xml_node>>;

SamplesByWell samples_by_well(pugi::xml_node node, Plate& plate) {
    SamplesByWell wells;
    for (const pugi::xml_node well : children(node, "Well")) {
        const auto row = plate_number(well, "Row", 0);
        const auto column = plate_number(well, "Column", 0);
        if (!row || !column) {
            plate.faults.push_back(
                fmt::format("its {} has no valid Row and Column", well.attribute("ID").value()));
            continue;
        }
        std::vector<pugi::xml_node>& samples = wells[{*row, *column}];
        std::ranges::copy(children(well, "WellSample"), std::back_inserter(samples));
        std::ranges::stable_sort(samples, {}, [](pugi::xml_node sample) {
            return sample.attribute("Index").as_llong();
        });
    }
    return wells;
}

// Takes its images out of `unplaced`.
Plate read_ome_plate(pugi::xml_node node, ImageNumbers& unplaced, std::vector<Entry>& entries) {
    Plate plate{.name = valid_utf8(node.attribute("Name").value())};
    const std::map<std::string_view, int64_t> acquisitions = read_acquisitions(node, plate);
    const SamplesByWell wells = samples_by_well(node, plate);
    auto rows = static_cast<size_t>(plate_number(node, "Rows", 1).value_or(0));
    auto columns = static_cast<size_t>(plate_number(node, "Columns", 1).value_or(0));
    for (const auto& [place, samples] : wells) {
        rows = std::max(rows, place.first + 1);
        columns = std::max(columns, place.second + 1);
    }
    plate.rows =
        line_names(rows, lower_case(node.attribute("RowNamingConvention").value()) != "number");
    plate.columns = line_names(
        columns, lower_case(node.attribute("ColumnNamingConvention").value()) == "letter");
    for (const auto& [place, samples] : wells) {
        Well well{.row = place.first, .column = place.second};
        for (const pugi::xml_node sample : samples) {
            const std::string_view id = child(sample, "ImageRef").attribute("ID").value();
            const auto image = unplaced.extract(id);
            if (!image.empty()) {
                Entry& entry = entries[image.mapped()];
                entry.well = plate.path_of(well);
                entry.field = std::to_string(well.fields.size());
                well.fields.push_back({.name = entry.field, .entry = entry.id});
                if (const auto run = acquisitions.find(sample.attribute("ID").value());
                    run != acquisitions.end()) {
                    well.fields.back().acquisition = run->second;
                }
            } else if (!id.empty()) {
                plate.faults.push_back(
                    fmt::format("its well {} names {}, which is absent or is another field already",
                                plate.path_of(well), id));
            }
        }
        if (!well.fields.empty()) {
            plate.wells.push_back(std::move(well));
        }
    }
    count_acquired_fields(plate);
    return plate;
}

// The image's name is the file's, which ends in the position's: run_MMStack_B3-Site_0.
std::string site_label(pugi::xml_node image) {
    for (const pugi::xml_node named : {child(image, "StageLabel"), image}) {
        const std::string name = named.attribute("Name").value();
        if (const size_t mark = name.rfind(site_mark); mark != std::string::npos) {
            return name.substr(name.rfind('_', mark) + 1);
        }
    }
    return "";
}

void place_by_sites(const std::vector<pugi::xml_node>& images, std::vector<Entry>& entries) {
    std::vector<Entry> sites(images.size());
    for (size_t n = 0; n < images.size(); ++n) {
        sites[n].name = site_label(images[n]);
    }
    place_by_names(sites);
    for (size_t n = 0; n < images.size(); ++n) {
        entries[n].well = sites[n].well;
        entries[n].field = sites[n].field;
    }
}

} // namespace

std::vector<Plate> read_ome_plates(pugi::xml_node root, std::vector<Entry>& entries) {
    const std::vector<pugi::xml_node> images = children(root, "Image");
    const std::vector<pugi::xml_node> nodes = children(root, "Plate");
    if (nodes.empty()) {
        place_by_sites(images, entries);
        return {plate_of_entries(entries)};
    }
    ImageNumbers unplaced;
    for (size_t n = 0; n < images.size(); ++n) {
        unplaced.emplace(images[n].attribute("ID").value(), n);
    }
    std::vector<Plate> plates;
    plates.reserve(nodes.size());
    for (const pugi::xml_node node : nodes) {
        plates.push_back(read_ome_plate(node, unplaced, entries));
    }
    return plates;
}

} // namespace dicer::tiff
