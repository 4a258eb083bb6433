#include "core/dataset/series/series.h"

#include "core/array/layout.h"
#include "core/array/text.h"
#include "core/dataset/inventory.h"
#include "core/dataset/leniency.h"
#include "core/dataset/meaning.h"
#include "core/dataset/opening.h"
#include "core/dataset/series/member_match.h"
#include "core/dataset/series/numbering.h"
#include "core/dataset/stacked.h"
#include "core/dataset/unread_formats.h"
#include "core/store/files.h"
#include "core/verify/window.h"

#include <algorithm>
#include <map>
#include <mutex>
#include <set>

namespace dicer {
namespace {

constexpr size_t most_named_files = 5;

std::string ending_of(const std::string& path) { return Path(name_template(path)).extension(); }

std::string some_of(std::vector<std::string> names) {
    if (names.size() > most_named_files) {
        names[most_named_files] = fmt::format("and {} more", names.size() - most_named_files);
        names.resize(most_named_files + 1);
    }
    return join(names);
}

// Runs `visit` for each number on all threads, and raises the error of the lowest that has one.
void visit_in_parallel(size_t count, int threads, const std::function<void(size_t)>& visit) {
    std::mutex mutex;
    std::atomic<size_t> failed_at = count;
    std::exception_ptr error;
    share_out(static_cast<int64_t>(count), threads, [&] {
        return [&](int64_t number) {
            const auto n = static_cast<size_t>(number);
            try {
                if (n < failed_at) {
                    visit(n);
                }
            } catch (...) {
                const std::scoped_lock lock(mutex);
                error = n < failed_at ? std::current_exception() : error;
                failed_at = std::min<size_t>(failed_at, n);
            }
        };
    });
    if (error) {
        std::rethrow_exception(error);
    }
}

// Raw data has no mark, so its files are those with the commonest ending.
std::vector<char> mark_raw_files(const std::vector<std::string>& paths) {
    std::map<std::string, int64_t> counts;
    for (const std::string& path : paths) {
        ++counts[ending_of(path)];
    }
    const auto usual =
        std::ranges::max_element(counts, {}, [](const auto& entry) { return entry.second; });
    std::vector<char> marks(paths.size());
    std::ranges::transform(paths, marks.begin(), [&](const std::string& path) {
        return ending_of(path) == usual->first && !std::filesystem::is_directory(path);
    });
    return marks;
}

bool is_image_file(const std::string& path, const FormatTable& formats) {
    const Presence kind = presence(path);
    if (kind == Presence::folder) {
        const OutputFormat* format = output_named_like(formats, path);
        if (format != nullptr && format->is_folder) {
            return true;
        }
        // A format that is never written has no ending to go by.
        return std::ranges::any_of(formats, [&](const Format& each) {
            return each.outputs.empty() &&
                   each.probe({.path = path, .is_folder = true, .may_search = true}) >=
                       Confidence::marked;
        });
    }
    return kind == Presence::file && is_known_format(formats, path);
}

bool is_second_of_pair(const std::string& path, const FormatTable& formats) {
    return std::ranges::any_of(formats, [&](const Format& format) {
        return format.is_second_of_pair != nullptr && format.is_second_of_pair(path);
    });
}

// Drops what is no image, and returns it. A file that is named like an image must be one.
std::vector<std::string> drop_strays(std::vector<std::string>& paths, bool is_raw,
                                     const Context& context) {
    const FormatTable& formats = *context.formats;
    std::vector<char> is_image(paths.size());
    if (is_raw) {
        is_image = mark_raw_files(paths);
    } else {
        visit_in_parallel(paths.size(), context.resources.threads, [&](size_t n) {
            is_image[n] = static_cast<char>(is_image_file(paths[n], formats));
        });
    }
    std::map<std::string, size_t> kinds;
    const auto kind_of = [](const std::string& path) {
        return ending_of(path).empty() ? name_template(path) : ending_of(path);
    };
    for (size_t n = 0; n < paths.size(); ++n) {
        if (is_image[n] != 0) {
            kinds[kind_of(paths[n])] += is_second_of_pair(paths[n], formats) ? 0 : 1;
        }
    }
    // One image of another format among many, such as an earlier output, is no member.
    if (std::ranges::any_of(kinds, [](const auto& kind) { return kind.second > 2; })) {
        std::erase_if(kinds, [](const auto& kind) { return kind.second == 1; });
    }
    std::vector<std::string> strays;
    std::erase_if(paths, [&](const std::string& path) {
        const bool is_stray = !kinds.contains(kind_of(path));
        if (is_stray) {
            strays.push_back(path);
        }
        // The second file of a pair comes with the first.
        return is_stray || is_second_of_pair(path, formats);
    });
    return strays;
}

void note_strays(Description& description, const std::vector<std::string>& strays) {
    std::vector<std::string> data;
    std::ranges::copy_if(strays, std::back_inserter(data), [&](const std::string& path) {
        return !is_note_file(path) && !is_litter(path);
    });
    if (!strays.empty()) {
        description.notices.push_back("ignoring what is not part of the series: " +
                                      some_of(strays));
    }
    for (size_t n = 0; n < std::min(data.size(), most_named_files); ++n) {
        description.not_covered.push_back(data[n]);
    }
    if (data.size() > most_named_files) {
        description.not_covered.push_back(
            fmt::format("{} more files", data.size() - most_named_files));
    }
}

void refuse_unread_files(const std::vector<std::string>& strays) {
    for (size_t n = 0; n < std::min(strays.size(), most_named_files); ++n) {
        if (presence(strays[n]) == Presence::file) {
            refuse_unread_format(strays[n], open_input_file(strays[n]).head(KiB));
        }
    }
}

// An export from a scanner or an archive has a folder for each series. `glob` matches the strays.
std::string advice_on_folders(const std::string& glob, const std::vector<std::string>& strays) {
    for (size_t n = 0; n < std::min(strays.size(), most_named_files); ++n) {
        if (presence(strays[n]) == Presence::folder) {
            return fmt::format(
                "; dicer does not search folders such as {}, so give one of them, or "
                "the glob '{}/*'",
                strays[n], glob);
        }
    }
    return "";
}

// The files of one OME-TIFF each describe them all.
bool is_one_dataset(const Description& first, const std::vector<std::string>& paths) {
    std::set<Path> own;
    for_each_file(first, [&](const Path& file) { own.insert(file.lexically_normal()); });
    return paths.size() > 1 && std::ranges::all_of(paths, [&](const std::string& path) {
               return own.contains(Path(path).lexically_normal());
           });
}

// An index or a companion file may look like a stray beside the files that it describes.
std::vector<std::string> unused_by(const Description& description, std::vector<std::string> paths) {
    std::erase_if(paths, [&](const std::string& path) {
        return std::ranges::any_of(description.files, [&](const Path& file) {
            return file.lexically_normal() == Path(path).lexically_normal();
        });
    });
    return paths;
}

// Opens the same array in each file.
struct MemberOpener {
    OpenOptions options;
    Context context;
    std::string first_path;
    std::shared_ptr<const Container> first;

    // In any file but the first, what else it holds is noted as not covered.
    Dataset open(const std::string& path) const {
        return path == first_path
                   ? open_entry(*first, options.array, options.level)
                   : open_alone(open_file(path, options, context), options.array, options.level);
    }
};

// What reading every header finds.
struct Survey {
    std::set<std::string> not_covered;
    std::set<std::string> uncertain;
    std::set<std::string> notices;
    std::vector<std::string> other_files;
    std::map<std::pair<std::string, Shape>, size_t> ways; // a member for each way of storing them
};

// The stored values of such files stand for different things, so one array of them misleads.
Doubt other_scaling(const Description& found, const std::string& path, const Description& first,
                    const std::string& first_path) {
    const auto text = [](const Description& member) {
        const Json& scaling = intensity_scaling(member);
        return scaling.is_null() ? "none" : ascii_json(scaling);
    };
    return {.fault = fmt::format(
                "{} does not match the series: its intensity scaling is {}, and that of {} is {}",
                path, text(found), first_path, text(first)),
            .way_round = "stacks the stored values, under the first file's scaling",
            .assumed = "the intensity scaling of " + path};
}

Survey survey_members(const std::vector<std::string>& paths, const Description& first,
                      const Stack& stack, const MemberOpener& opener) {
    Description usual =
        first; // what the first file leaves out is reported for the series as a whole
    note_left_out(usual, *opener.first, {first.entry});
    const std::set known(usual.not_covered.begin(), usual.not_covered.end());
    Survey survey;
    std::mutex mutex;
    const auto add = [](std::set<std::string>& few, std::string item) {
        few.insert(std::move(item));
        if (few.size() > most_named_files) {
            few.erase(std::prev(few.end()));
        }
    };
    visit_in_parallel(paths.size(), opener.context.resources.threads, [&](size_t n) {
        const Description found = opener.open(paths[n]).description;
        check_match(found, paths[n], first, paths[0]);
        Description assumed;
        if (intensity_scaling(found) != intensity_scaling(first)) {
            tolerate(other_scaling(found, paths[n], first, paths[0]), opener.options.lenient,
                     assumed);
        }
        for (const std::string& part :
             lost_in_stack(found, static_cast<int64_t>(n), first, stack)) {
            assumed.not_covered.push_back(fmt::format("the {} of {}", part, paths[n]));
            assumed.notices.push_back(
                fmt::format("the files differ in {}; taking that of {}", part, paths[0]));
        }
        const std::scoped_lock lock(mutex);
        for (const std::string& part : found.not_covered) {
            if (!known.contains(part)) {
                add(survey.not_covered, fmt::format("{} of {}", part, paths[n]));
            }
        }
        for (const std::string& part : assumed.not_covered) {
            add(survey.not_covered, part);
        }
        for (const std::string& part : found.uncertain) {
            add(survey.uncertain, fmt::format("{}: {}", paths[n], part));
        }
        for (const std::string& part : assumed.uncertain) {
            add(survey.uncertain, part);
        }
        for (const std::string& notice : assumed.notices) {
            add(survey.notices, notice);
        }
        for (const std::string& notice : found.notices) {
            add(survey.notices, notice);
        }
        std::ranges::copy_if(found.files, std::back_inserter(survey.other_files),
                             [&](const Path& file) { return file != paths[n]; });
        const auto way = survey.ways.try_emplace({found.codec, found.chunk}, n).first;
        way->second = std::min(way->second, n);
    });
    return survey;
}

// Along z, unless the members have that already.
void name_line(Arrangement& arrangement, const ArrayInfo& member) {
    for (const char role : {'z', 't', 'c'}) {
        const auto own = axis_with_role(member.axes, role);
        if (!own || member.shape[*own] == 1) {
            arrangement.axes[0] = {.name = std::string(1, role),
                                   .guessed = role != 'z' || member.axes[0].guessed};
            return;
        }
    }
}

// Files that no pattern has arranged are stacked along one axis.
Dataset series_of(std::vector<std::string> paths, Arrangement arrangement,
                  const MemberOpener& opener) {
    const bool is_line = arrangement.axes.empty();
    if (is_line) {
        arrangement = arrange_in_line(paths);
    }
    const Description first = opener.open(paths[0]).description;
    if (is_line) {
        name_line(arrangement, first.info);
    }
    Stack stack = make_stack(arrangement.shape, arrangement.axes, first.info);
    if (const auto c = axis_with_role(arrangement.axes, 'c'); c && arrangement.shape[*c] > 1) {
        // Each channel's first file may have its name and colour.
        std::vector<std::string> colours;
        const bool is_named = !arrangement.channels.empty();
        for (int64_t n = 0; n < arrangement.shape[*c] &&
                            !(first.info.channels.empty() && first.info.colours.empty());
             ++n) {
            const ArrayInfo own =
                opener.open(paths[n * packed_strides(arrangement.shape, 1)[*c]]).description.info;
            colours.push_back(join(own.colours));
            if (!is_named) {
                arrangement.channels.push_back(join(own.channels));
            }
        }
        set_channels(stack.info, arrangement.channels);
        set_colours(stack.info, colours);
    }
    Survey survey = survey_members(paths, first, stack, opener);

    std::ranges::move(survey.other_files, std::back_inserter(paths));
    const auto members = std::make_shared<const std::vector<std::string>>(std::move(paths));
    StackMembers all{.open = [members, opener](int64_t n) { return opener.open((*members)[n]); }};
    for (const auto& [way, number] : survey.ways) {
        all.unusual.push_back(static_cast<int64_t>(number));
    }
    for (const std::string& path : *members) {
        all.held_bytes += std::ssize(path) + 128;
    }
    Dataset dataset = stacked(stack, all);
    Description& description = dataset.description;
    description.format = "series of " + first.format;
    description.series_files = members;
    description.files.clear();
    description.not_covered.insert(description.not_covered.end(), survey.not_covered.begin(),
                                   survey.not_covered.end());
    description.uncertain.assign(survey.uncertain.begin(), survey.uncertain.end());

    description.notices = arrangement.notices;
    note_strays(description, arrangement.left_out);
    description.notices.insert(description.notices.end(), survey.notices.begin(),
                               survey.notices.end());
    return dataset;
}

// Each member's own inventory, and then every name that no member has used.
void take_series_inventory(const std::string& name, const std::vector<std::string>& candidates,
                           const std::vector<std::string>& members,
                           const std::vector<std::string>& ids, const MemberOpener& opener,
                           Inventory& inventory) {
    std::set<Path> used;
    for (const std::string& path : members) {
        if (used.contains(Path(path).lexically_normal())) {
            continue; // with an earlier file of its set
        }
        const Container container = open_file(path, opener.options, opener.context);
        Description all;
        std::vector<std::string> taken;
        for (const std::string& id : ids) {
            // With one array, each member gives the one that the series took from it.
            const Description own =
                open_entry(container, ids.size() == 1 ? opener.options.array : id, 0).description;
            for_each_file(own, [&](const Path& file) { used.insert(file.lexically_normal()); });
            taken.push_back(own.entry);
            all.inventories = own.inventories;
        }
        note_left_out(all, container, taken);
        for (const TakeInventory& take : all.inventories) {
            take(inventory);
        }
    }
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
    series.take_inventory = [=](const std::vector<std::string>& ids, Inventory& inventory) {
        take_series_inventory(name, candidates, arranged, ids,
                              {.options = options, .context = context}, inventory);
    };
    series.open = [=](const std::string& id, size_t level) {
        auto dataset = first->open(id, level);
        if (dataset && !is_one_dataset(dataset->description, paths)) {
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
