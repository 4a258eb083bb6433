#include "core/dataset/plate/source_plate.h"

#include "core/array/text.h"

#include <algorithm>
#include <cctype>
#include <functional>
#include <map>
#include <set>

namespace dicer {
namespace {

// OME-Zarr allows only letters and digits. Where too little is left of them, they are counted.
void make_alphanumeric(const std::vector<std::string*>& names) {
    std::set<std::string> taken{""};
    bool are_distinct = true;
    for (std::string* name : names) {
        std::erase_if(*name, [](unsigned char c) { return std::isalnum(c) == 0; });
        are_distinct = taken.insert(*name).second && are_distinct;
    }
    for (size_t n = 0; n < names.size() && !are_distinct; ++n) {
        *names[n] = std::to_string(n);
    }
}

template <class Item, class Name> void make_alphanumeric(std::vector<Item>& items, Name name_of) {
    std::vector<std::string*> names(items.size());
    std::ranges::transform(items, names.begin(),
                           [&](Item& item) { return &std::invoke(name_of, item); });
    make_alphanumeric(names);
}

size_t chosen_number(const std::vector<Plate>& plates, const std::string& choice,
                     const std::string& source) {
    if (choice.empty() && plates.size() == 1) {
        return 0;
    }
    std::vector<std::string> names;
    for (size_t n = 0; n < plates.size(); ++n) {
        if (!choice.empty() && (choice == std::to_string(n) || choice == plates[n].name)) {
            return n;
        }
        names.push_back(plates[n].name.empty() ? std::to_string(n)
                                               : fmt::format("{} ({})", n, plates[n].name));
    }
    fail("{} holds {} plates; choose one with --plate --array: {}", source, plates.size(),
         join(names));
}

} // namespace

bool names_any_well(const Container& container) {
    return !std::ranges::all_of(container.entries, &std::string::empty, &Entry::well);
}

std::vector<Plate> plates_in(const Container& container) {
    std::vector<Plate> plates =
        container.plates ? container.plates() : std::vector{plate_of_entries(container.entries)};
    // --lenient leaves out the images that a run never reached.
    std::set<std::string_view> ids;
    for (const Entry& entry : container.entries) {
        ids.insert(entry.id);
    }
    for (Plate& plate : plates) {
        for (Well& well : plate.wells) {
            std::erase_if(well.fields,
                          [&](const WellField& field) { return !ids.contains(field.entry); });
        }
        std::erase_if(plate.wells, [](const Well& well) { return well.fields.empty(); });
    }
    std::erase_if(plates, [](const Plate& plate) { return plate.wells.empty(); });
    return plates;
}

bool has_wells(const Container& container) {
    try {
        const std::vector<Plate> plates = plates_in(container);
        if (plates.size() != 1) {
            return false;
        }
        const auto fields = static_cast<int64_t>(plates[0].field_count());
        const int64_t images = std::ranges::count(container.entries, Role::image, &Entry::role);
        // Among other names, a lone B16 is more likely a cell line.
        const bool is_doubtful = plates[0].is_inferred && plates[0].wells.size() == 1;
        return is_doubtful ? fields == images : 2 * fields >= images;
    } catch (const SystemError&) {
        throw;
    } catch (const Error&) {
        return false; // its images may read all the same
    }
}

std::optional<Plate> chosen_plate(const Container& container, const std::string& array) {
    std::vector<Plate> plates = plates_in(container);
    if (plates.empty()) {
        fail("--plate: {} names no wells; leave out --plate, or say where the files' names have "
             "them, as in 'x_{{well}}_s{{field}}_w{{c}}.tif'",
             container.name);
    }
    const std::string choice = container.is_plate ? "" : array; // a pattern's is for each file
    if (plates.size() == 1 && !choice.empty()) {
        return std::nullopt;
    }
    Plate plate = std::move(plates[chosen_number(plates, choice, container.name)]);
    make_alphanumeric(plate.rows, std::identity{});
    make_alphanumeric(plate.columns, std::identity{});
    for (Well& well : plate.wells) {
        make_alphanumeric(well.fields, &WellField::name);
    }
    return plate;
}

std::vector<Entry> arrays_on_plate(Container& container, const Plate& plate) {
    const std::map<std::string, std::string> places = places_on(plate, container.entries);
    std::map<std::string, std::vector<Entry>> by_field;
    std::vector<std::string> elsewhere;
    for (const Entry& entry : container.entries) {
        if (places.contains(entry.id)) {
            by_field[entry.parent.value_or(entry.id)].push_back(entry);
        } else if (entry.role == Role::image) {
            elsewhere.push_back(entry.name.empty() ? entry.id : entry.name);
        }
    }
    std::vector<Entry> arrays;
    for (const Well& well : plate.wells) {
        for (const WellField& field : well.fields) {
            std::ranges::move(by_field.at(field.entry), std::back_inserter(arrays));
        }
    }
    if (!plate.faults.empty()) {
        container.notices.push_back(fmt::format("{}: {}", container.name, plate.faults[0]));
    }
    if (!elsewhere.empty()) {
        container.notices.push_back(
            fmt::format("{}: not converting {} image(s) in no well of the plate, such as '{}'; "
                        "--array converts one, and --keep stores them",
                        container.name, elsewhere.size(), elsewhere[0]));
    }
    return arrays;
}

} // namespace dicer
