#include "core/dataset/series/plate_series.h"

#include "core/array/text.h"
#include "core/dataset/in_parallel.h"
#include "core/dataset/inventory.h"
#include "core/dataset/opening.h"
#include "core/dataset/series/members.h"
#include "core/dataset/series/strays.h"
#include "core/dataset/series/well_pattern.h"

#include <algorithm>
#include <map>
#include <memory>
#include <set>

namespace dicer {
namespace {

// Up to this many files of a field are opened once, by one thread.
constexpr size_t few_files = 32;
constexpr int64_t listed_field_bytes = 512;

struct ListedField {
    size_t files = 0;  // which of the screen's sets
    std::string array; // in each of them
};

struct ListedScreen {
    NamePattern pattern;
    std::vector<FieldFiles> sets;
    // For each set, the arrays that are fields. Without {field}, a well's file may hold them all.
    std::vector<std::vector<std::string>> arrays;
    std::map<std::string, ListedField> fields; // by their ids
    std::vector<std::string> strays;
    OpenOptions options; // for each file
    Context context;
};

bool is_field_id(const std::string& array) {
    const std::vector<std::string> parts = split(array, '/');
    return parts.size() == 3 && !parts[0].empty() && to_number<size_t>(parts[1]) &&
           to_number<size_t>(parts[2]);
}

std::vector<std::string> images_in_file(const std::string& path, const ListedScreen& screen) {
    const Container file = open_file(path, screen.options, screen.context);
    std::vector<std::string> ids;
    for (const Entry& entry : file.entries) {
        if (file.needs_choice && entry.role == Role::image) {
            ids.push_back(entry.id);
        }
    }
    return ids.empty() ? std::vector{screen.options.array} : ids;
}

std::vector<Entry> list_fields(ListedScreen& screen) {
    screen.arrays.assign(screen.sets.size(), {screen.options.array});
    if (std::ranges::count(screen.pattern.axes, PlatePart::field, plate_part) == 0) {
        visit_in_parallel(screen.sets.size(), screen.context.resources.threads, [&](size_t n) {
            screen.arrays[n] = images_in_file(screen.sets[n].paths[0], screen);
        });
    }
    std::vector<Entry> entries;
    for (size_t n = 0; n < screen.sets.size(); ++n) {
        const FieldFiles& files = screen.sets[n];
        const std::vector<std::string>& arrays = screen.arrays[n];
        for (size_t k = 0; k < arrays.size(); ++k) {
            const std::string field = arrays.size() == 1 ? files.field : std::to_string(k);
            entries.push_back({.id = files.well + "/" + field,
                               .name = files.title,
                               .well = files.well,
                               .field = field});
            screen.fields.emplace(entries.back().id, ListedField{n, arrays[k]});
        }
    }
    std::ranges::sort(entries, naturally_before, &Entry::id);
    return entries;
}

// Every file of an OME-TIFF set shows the images of all, which would then fill every well.
void refuse_others_files(const Description& field, const FieldFiles& files,
                         const NamePattern& pattern) {
    for (const Path& file : field.files) {
        if (std::ranges::count(files.paths, file.native()) == 0 &&
            !match_pattern(pattern, file, true).empty()) {
            fail("{} also describes the images in {}, so their names cannot say where each "
                 "belongs; convert one of the files, with --plate or --array all",
                 files.paths[0], file.string());
        }
    }
}

Dataset open_field(const ListedScreen& screen, const ListedField& field, size_t level) {
    const FieldFiles& files = screen.sets[field.files];
    MemberOpener opener{
        .options = screen.options, .context = screen.context, .first_path = files.paths[0]};
    opener.options.array = field.array;
    opener.options.level = level;
    opener.first = std::make_shared<const Container>(
        open_file(files.paths[0], opener.options, screen.context));
    if (opener.first->needs_choice) {
        fail_for_choice(*opener.first, false);
    }
    Dataset dataset = opener.open(files.paths[0]);
    refuse_others_files(dataset.description, files, screen.pattern);
    std::vector<std::string> taken = screen.arrays[field.files];
    taken.push_back(dataset.description.entry);
    if (!files.arrangement.axes.empty() && !is_one_dataset(dataset.description, files.paths)) {
        if (files.paths.size() <= few_files) {
            opener.context.resources.threads = 1;
            opener.keep_open(files.paths, std::move(dataset));
        }
        dataset = series_of(files.paths, files.arrangement, opener);
    }
    Description& description = dataset.description;
    note_left_out(description, *opener.first, taken);
    description.inventories.clear(); // the screen's own includes them
    return dataset;
}

void take_screen_inventory(const ListedScreen& screen, const std::vector<std::string>& ids,
                           Inventory& inventory) {
    std::set<Path> used;
    for (size_t first = 0, end = 0; first < ids.size(); first = end) {
        const size_t files = screen.fields.at(ids[first]).files;
        std::vector<std::string> arrays;
        for (; end < ids.size() && screen.fields.at(ids[end]).files == files; ++end) {
            arrays.push_back(screen.fields.at(ids[end]).array);
        }
        MemberOpener opener{.options = screen.options, .context = screen.context};
        opener.options.array = arrays[0];
        inventory.add_part(first, [&](Inventory& part) {
            take_members_inventory(screen.sets[files].paths, arrays, opener, used, part);
        });
    }
    for (const std::string& path : screen.strays) {
        if (!used.contains(Path(path).lexically_normal())) {
            inventory.add_stray(path);
        }
    }
}

int64_t screen_bytes(const ListedScreen& screen) {
    int64_t bytes = std::ssize(screen.fields) * listed_field_bytes;
    for (const FieldFiles& files : screen.sets) {
        bytes += std::ssize(files.paths) * (std::ssize(files.paths[0]) + 64);
    }
    return bytes;
}

} // namespace

Container open_plate_series(const std::string& name, const NamePattern& pattern,
                            const std::vector<std::string>& paths, std::vector<std::string> strays,
                            const OpenOptions& options, const Context& context) {
    SortedScreen sorted =
        concerning(name, [&] { return sort_into_fields(pattern, paths, options.lenient); });
    std::ranges::move(sorted.left_out, std::back_inserter(strays));
    const bool names_field = is_field_id(options.array);
    const auto screen = std::make_shared<ListedScreen>(
        ListedScreen{.pattern = pattern,
                     .sets = std::move(sorted.fields),
                     .strays = std::move(strays),
                     .options = {.array = names_field ? "" : options.array,
                                 .raw = options.raw,
                                 .lenient = options.lenient},
                     .context = context});
    screen->pattern.takes_wells = true;
    Container container{.name = name, .entries = list_fields(*screen), .is_plate = !names_field};
    container.needs_choice = !names_field && container.entries.size() > 1;
    container.open = [screen, only = container.entries[0].id](const std::string& id, size_t level) {
        const bool takes_only = screen->fields.size() == 1 && id == screen->options.array;
        const auto field = screen->fields.find(takes_only ? only : id);
        std::optional<Dataset> dataset;
        if (field != screen->fields.end()) {
            dataset = open_field(*screen, field->second, level);
            dataset->description.entry = field->first;
        }
        return dataset;
    };
    container.take_inventory = [screen](const std::vector<std::string>& ids, Inventory& inventory) {
        take_screen_inventory(*screen, ids, inventory);
    };
    const Description first = open_entry(container, container.entries[0].id, 0).description;
    Description whole{.notices = std::move(sorted.notices)};
    note_strays(whole, unused_by(first, screen->strays));
    container.format = first.series_files ? first.format : "series of " + first.format;
    container.not_covered = std::move(whole.not_covered);
    container.uncertain = std::move(sorted.uncertain);
    container.notices = std::move(whole.notices);
    container.held_bytes = screen_bytes(*screen);
    return container;
}

} // namespace dicer
