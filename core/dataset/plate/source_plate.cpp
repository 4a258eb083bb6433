#include "core/dataset/plate/source_plate.h"

#include "core/array/text.h"

#include <algorithm>
#include <cctype>
#include <functional>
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
    if (plates.size() == 1) {
        fail("--plate takes all the fields of {}, and --array takes one; give only one of the two",
             source);
    }
    fail("{} holds {} plates; choose one with --plate --array: {}", source, plates.size(),
         join(names));
}

} // namespace

std::vector<Plate> plates_in(const Container& container) {
    std::vector<Plate> plates =
        container.plates ? container.plates() : std::vector{plate_of_entries(container.entries)};
    std::erase_if(plates, [](const Plate& plate) { return plate.wells.empty(); });
    return plates;
}

bool has_wells(const Container& container) {
    try {
        const std::vector<Plate> plates = plates_in(container);
        return plates.size() == 1 &&
               2 * static_cast<int64_t>(plates[0].field_count()) >=
                   std::ranges::count(container.entries, Role::image, &Entry::role);
    } catch (const SystemError&) {
        throw;
    } catch (const Error&) {
        return false; // its images may read all the same
    }
}

Plate chosen_plate(const Container& container, const std::string& choice) {
    std::vector<Plate> plates = plates_in(container);
    if (plates.empty()) {
        fail("--plate: {} names no wells; leave out --plate, or say where the files' names have "
             "them, as in 'x_{{well}}_s{{field}}_w{{c}}.tif'",
             container.name);
    }
    // A pattern's --array is that of each file.
    Plate plate =
        std::move(plates[chosen_number(plates, container.is_plate ? "" : choice, container.name)]);
    make_alphanumeric(plate.rows, std::identity{});
    make_alphanumeric(plate.columns, std::identity{});
    for (Well& well : plate.wells) {
        make_alphanumeric(well.fields, &WellField::name);
    }
    return plate;
}

} // namespace dicer
