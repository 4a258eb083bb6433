#include "core/dataset/series/well_pattern.h"

#include "core/array/text.h"
#include "core/dataset/leniency.h"
#include "core/dataset/plate/well_names.h"
#include "core/system/file.h"

#include <algorithm>
#include <map>
#include <optional>
#include <set>

namespace dicer {
namespace {

// What one name says.
struct NamedPlace {
    std::optional<int64_t> row;       // from 0, if it is letters
    std::optional<int64_t> row_count; // as it stands, if it is a number
    std::optional<int64_t> column;
    std::optional<int64_t> field;
    bool is_numbered_well = false;
    std::string spelling;                      // of the well
    std::map<std::string, std::string> others; // by axis
};

struct NamedFile {
    std::string path;
    NamedPlace place;
};

// A placeholder may stand twice, as in {well}/x_{well}.tif.
void settle(std::optional<int64_t>& known, std::optional<int64_t> value, const std::string& path) {
    if (known && known != value) {
        fail("{} names two different wells or fields", path);
    }
    known = value;
}

NamedPlace place_in_name(const NamePattern& pattern, const std::vector<std::string>& values,
                         const std::string& path) {
    NamedPlace place;
    for (size_t n = 0; n < values.size(); ++n) {
        const std::string& value = values[n];
        const auto number = to_number<int64_t>(value);
        const PlatePart part = plate_part(pattern.axes[n]);
        if (part == PlatePart::none) {
            const auto real = to_finite(value); // so that 1 is 01
            place.others.emplace(pattern.axes[n], real ? fmt::format("{}", *real) : value);
            continue;
        }
        place.spelling += part == PlatePart::field ? "" : value + " ";
        if (part == PlatePart::well) {
            const std::vector<std::string> well = split(parse_well(value).value_or("A/0"), '/');
            settle(place.row, row_number(well[0]), path);
            settle(place.column, number ? number : to_number<int64_t>(well[1]), path);
            place.is_numbered_well = number.has_value();
        } else if (part == PlatePart::row) {
            settle(number ? place.row_count : place.row, number ? number : row_number(value), path);
        } else {
            settle(part == PlatePart::column ? place.column : place.field, number, path);
        }
    }
    return place;
}

// MetaXpress puts one beside each image, and its name would fit a * or a channel's.
bool is_thumbnail_name(const std::string& path) {
    return lower_case(Path(path).filename().string()).find("thumb") != std::string::npos;
}

bool any_fits(const NamePattern& pattern, const std::vector<std::string>& paths, bool takes_words) {
    return std::ranges::any_of(paths, [&](const std::string& path) {
        return !match_pattern(pattern, path, takes_words).empty();
    });
}

std::vector<NamedFile> named_files_of(const NamePattern& pattern,
                                      const std::vector<std::string>& paths,
                                      std::vector<std::string>& left_out) {
    const bool takes_words = !any_fits(pattern, paths, false);
    const bool wants_thumbnails = std::ranges::all_of(paths, is_thumbnail_name);
    std::vector<NamedFile> files;
    for (const std::string& path : paths) {
        const std::vector<std::string> values = match_pattern(pattern, path, takes_words);
        if (values.empty() || (is_thumbnail_name(path) && !wants_thumbnails)) {
            left_out.push_back(path);
        } else {
            files.push_back({path, place_in_name(pattern, values, path)});
        }
    }
    if (files.empty()) {
        damaged("no image file matches it; {{well}} stands for a name such as B03, {{row}} for "
                "letters or a number, and each other {{axis}} for a number");
    }
    return files;
}

// Row 2 is B only where rows and columns count from 1.
bool letters_rows(const std::vector<NamedFile>& files) {
    return std::ranges::none_of(files, [](const NamedFile& file) {
        const auto& count = file.place.row_count;
        return count && (*count == 0 || *count > most_lettered_rows || file.place.column == 0);
    });
}

std::string well_path(const NamedPlace& place, bool has_letters) {
    const int64_t count = place.row_count.value_or(0);
    const std::string row = place.row || has_letters ? row_letters(place.row.value_or(count - 1))
                                                     : std::to_string(count);
    return fmt::format("{}/{}", row, place.column.value_or(0));
}

std::string field_title(const NamedPlace& place, const std::string& well) {
    std::string title = well;
    std::erase(title, '/');
    return place.field ? fmt::format("{} field {}", title, *place.field) : title;
}

using FilesByField = std::map<std::pair<std::string, int64_t>, std::vector<const NamedFile*>>;

FilesByField files_by_field(const std::vector<NamedFile>& files) {
    const bool has_letters = letters_rows(files);
    std::map<std::string, const NamedFile*> first_in_well;
    FilesByField fields;
    for (const NamedFile& file : files) {
        const std::string well = well_path(file.place, has_letters);
        const NamedFile& first = *first_in_well.emplace(well, &file).first->second;
        if (first.place.spelling != file.place.spelling) {
            fail("{} and {} are two spellings of the well {}; rename or leave out one of them",
                 first.path, file.path, well);
        }
        fields[{well, file.place.field.value_or(0)}].push_back(&file);
    }
    return fields;
}

// For each axis and each of its values, a file that has it.
using Examples = std::map<std::pair<std::string, std::string>, const NamedFile*>;

// A field that lacks its last channel has no gap of its own: only the others show it.
std::optional<Doubt> missing_in_field(const std::vector<const NamedFile*>& files,
                                      const Examples& examples) {
    std::set<std::pair<std::string, std::string>> own;
    for (const NamedFile* file : files) {
        own.insert(file->place.others.begin(), file->place.others.end());
    }
    for (const auto& [value, example] : examples) {
        if (!own.contains(value)) {
            const bool is_first =
                naturally_before(value.second, files[0]->place.others.at(value.first));
            return Doubt{.fault = fmt::format("there is a gap in the numbering: a file is missing "
                                              "{} {}, as that field has no {}={} and {} has",
                                              is_first ? "before" : "after",
                                              (is_first ? files.front() : files.back())->path,
                                              value.first, value.second, example->path),
                         .way_round = "converts each field with the files that it has",
                         .assumed = "the channels and planes of the fields that have fewer"};
        }
    }
    return std::nullopt;
}

// A * could put any number in the name, such as a date, in a well's place, so letters come first.
NamePattern for_plate(NamePattern pattern, const std::vector<std::string>& paths) {
    pattern.takes_wells = true;
    pattern.needs_letters = true;
    pattern.needs_letters = any_fits(pattern, paths, false) || any_fits(pattern, paths, true);
    return pattern;
}

} // namespace

bool has_lettered_wells(const NamePattern& pattern, const std::vector<std::string>& paths) {
    if (!names_wells(pattern) || !for_plate(pattern, paths).needs_letters) {
        return false;
    }
    try {
        std::vector<std::string> arranged = paths;
        arrange_by_pattern(pattern, arranged);
        return false;
    } catch (const Error&) {
        return true;
    }
}

SortedScreen sort_into_fields(NamePattern pattern, const std::vector<std::string>& paths,
                              bool lenient) {
    pattern = for_plate(std::move(pattern), paths);
    SortedScreen screen;
    const std::vector<NamedFile> files = named_files_of(pattern, paths, screen.left_out);
    std::map<int64_t, size_t> field_places;
    Examples examples;
    for (const NamedFile& file : files) {
        field_places.emplace(file.place.field.value_or(0), 0);
        for (const auto& value : file.place.others) {
            examples.emplace(value, &file);
        }
    }
    for (size_t next = 0; auto& [number, place] : field_places) {
        place = next++;
    }
    std::optional<Doubt> doubt;
    for (const auto& [key, own] : files_by_field(files)) {
        FieldFiles& field = screen.fields.emplace_back(
            FieldFiles{.well = key.first,
                       .field = std::to_string(field_places.at(key.second)),
                       .title = field_title(own[0]->place, key.first)});
        for (const NamedFile* file : own) {
            field.paths.push_back(file->path);
        }
        field.arrangement = arrange_by_pattern(pattern, field.paths);
        if (!screen.fields[0].arrangement.notices.empty() && screen.fields.size() > 1) {
            field.arrangement.notices.clear(); // it would be the same in every field
        }
        doubt = doubt ? doubt : missing_in_field(own, examples);
    }
    if (doubt) {
        tolerate(*doubt, lenient, screen);
    }
    if (files[0].place.is_numbered_well) {
        screen.notices.emplace_back("the wells are plain numbers, which tell no row, so they all "
                                    "go into row A");
    }
    return screen;
}

} // namespace dicer
