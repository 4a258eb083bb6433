#include "core/dataset/series/series.h"

#include "core/dataset/inventory.h"
#include "core/dataset/opening.h"
#include "core/dataset/plate/source_plate.h"
#include "core/dataset/series/members.h"
#include "core/dataset/series/plate_series.h"
#include "core/dataset/series/strays.h"
#include "core/dataset/series/well_pattern.h"
#include "core/store/files.h"

#include <algorithm>
#include <set>

namespace dicer {
namespace {

// Each member's own inventory, and then every name that no member has used.
void take_series_inventory(const std::string& name, const std::vector<std::string>& candidates,
                           const std::vector<std::string>& members,
                           const std::vector<std::string>& ids, const MemberOpener& opener,
                           Inventory& inventory) {
    std::set<Path> used;
    take_members_inventory(members, ids, opener, used, inventory);
    std::vector<std::string> names = candidates;
    for (const FolderEntry& entry :
         presence(name) == Presence::folder ? entries_in(name) : std::vector<FolderEntry>{}) {
        if (entry.name.starts_with('.')) {
            names.push_back(Path(name) / entry.name);
        }
    }
    for (const std::string& path : names) {
        if (!used.contains(Path(path).lexically_normal())) {
            inventory.add_stray(path);
        }
    }
}

// The files of a screen in OME-TIFF each describe all its images, and hold a few.
bool is_one_screen(const Container& first, const std::vector<std::string>& paths) {
    if (first.entries.size() < 2 || !names_any_well(first)) {
        return false;
    }
    Description all;
    for (const Entry& entry : arrays_in(first)) {
        try {
            const Description image = open_entry(first, entry.id, 0).description;
            all.files.insert(all.files.end(), image.files.begin(), image.files.end());
        } catch (const SystemError&) {
            throw;
        } catch (const Error&) {
            continue; // it is reported if it is asked for
        }
    }
    return is_one_dataset(all, paths);
}

// Stacking makes sense only if each file has the same image at the same place.
void require_same_wells(const Container& first, const std::vector<std::string>& paths,
                        const OpenOptions& options, const Context& context) {
    const auto is_same = [](const Entry& a, const Entry& b) {
        return a.id == b.id && a.well == b.well && a.field == b.field;
    };
    for (const std::string& path : paths) {
        if (!std::ranges::equal(first.entries, open_file(path, options, context).entries,
                                is_same)) {
            fail(
                "{} and {} hold different wells; a pattern such as 'x_{{well}}.czi' puts each file "
                "into its own",
                first.name, path);
        }
    }
}

} // namespace

bool is_series_name(const std::string& name) {
    return name.find_first_of("*?[") != std::string::npos || !parse_name_pattern(name).axes.empty();
}

Container open_series(const std::string& name, const OpenOptions& options, const Context& context) {
    const bool is_folder = presence(name) == Presence::folder;
    const NamePattern pattern = is_folder ? NamePattern{} : parse_name_pattern(name);
    return open_series_of(name, pattern, is_folder ? list_folder(name) : list_matches(pattern),
                          options, context);
}

Container open_series_of(const std::string& name, const NamePattern& pattern,
                         std::vector<std::string> paths, const OpenOptions& options,
                         const Context& context) {
    const std::vector<std::string> candidates = paths;
    const std::vector<std::string> strays = drop_strays(paths, options.raw.has_value(), context);
    if (paths.empty()) {
        const bool is_folder = presence(name) == Presence::folder;
        refuse_unread_files(strays);
        damaged("{} {}{}", name,
                is_folder ? "is a folder with no zarr.json and no image files"
                          : "matches no image files",
                advice_on_folders(is_folder ? entry_of(name, "*").string() : name, strays));
    }
    if (const std::string& typical = paths[paths.size() / 2];
        pattern.axes.empty() && !options.raw && is_file(typical)) {
        const Format* format = format_of(*context.formats, typical, false, options.array);
        if (format != nullptr && format->open_together != nullptr) {
            return format->open_together(name, candidates, options, context.resources);
        }
    }
    const bool names_plate =
        options.as_plate ? names_wells(pattern) : has_lettered_wells(pattern, paths);
    if (names_plate &&
        !is_one_screen(
            open_file(paths[0], {.raw = options.raw, .lenient = options.lenient}, context),
            paths)) {
        return open_plate_series(name, pattern, paths, strays, options, context);
    }
    // A pattern may leave out some of the files, or put another first. Its faults do not count if
    // the files turn out to be one dataset.
    std::vector<std::string> arranged = paths;
    Arrangement arrangement;
    std::exception_ptr pattern_fault;
    try {
        arrangement = pattern.axes.empty() ? Arrangement{} : arrange_by_pattern(pattern, arranged);
    } catch (const Error&) {
        pattern_fault = std::current_exception();
        arranged = paths;
    }
    const auto first = std::make_shared<const Container>(open_file(arranged[0], options, context));
    Container series = *first;
    series.rest = nullptr; // it is that of one member
    series.is_plate = names_plate && options.array.empty();
    const bool is_screen = is_one_screen(*first, paths);
    if (names_any_well(*first) && !is_screen) {
        series.plates = [=] {
            require_same_wells(*first, arranged, options, context);
            return plates_in(*first);
        };
    }
    series.take_inventory = [=](const std::vector<std::string>& ids, Inventory& inventory) {
        take_series_inventory(name, candidates, arranged, ids,
                              {.options = options, .context = context}, inventory);
    };
    series.open = [=](const std::string& id, size_t level) {
        auto dataset = first->open(id, level);
        if (dataset && !is_screen && !is_one_dataset(dataset->description, paths)) {
            const MemberOpener opener{.options = {.array = id,
                                                  .level = level,
                                                  .raw = options.raw,
                                                  .lenient = options.lenient},
                                      .context = context,
                                      .first_path = arranged[0],
                                      .first = first};
            dataset = concerning(name, [&] {
                if (pattern_fault) {
                    std::rethrow_exception(pattern_fault);
                }
                return series_of(arranged, arrangement, opener);
            });
        }
        if (dataset) {
            note_strays(dataset->description, unused_by(dataset->description, strays));
            dataset->description.inventories
                .clear(); // the first file's, which the series' own includes
        }
        return dataset;
    };
    return series;
}

} // namespace dicer
