#include "core/dataset/series/strays.h"

#include "core/array/text.h"
#include "core/dataset/in_parallel.h"
#include "core/dataset/inventory.h"
#include "core/dataset/series/numbering.h"
#include "core/dataset/unread_formats.h"
#include "core/store/files.h"
#include "core/store/opening_ahead.h"

#include <algorithm>
#include <map>

namespace dicer {
namespace {

std::string ending_of(const std::string& path) { return Path(name_template(path)).extension(); }

std::string some_of(std::vector<std::string> names) {
    if (names.size() > most_named_files) {
        names[most_named_files] = fmt::format("and {} more", names.size() - most_named_files);
        names.resize(most_named_files + 1);
    }
    return join(names);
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

} // namespace

std::vector<std::string> drop_strays(std::vector<std::string>& paths, bool is_raw,
                                     const Context& context) {
    const FormatTable& formats = *context.formats;
    std::vector<char> is_image(paths.size());
    if (is_raw) {
        is_image = mark_raw_files(paths);
    } else {
        OpeningAhead ahead = opening_files(paths);
        visit_in_parallel(paths.size(), context.resources.threads, [&](size_t n) {
            const auto held = ahead.reach(static_cast<int64_t>(n));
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

std::vector<std::string> unused_by(const Description& description, std::vector<std::string> paths) {
    std::erase_if(paths, [&](const std::string& path) {
        return std::ranges::any_of(description.files, [&](const Path& file) {
            return file.lexically_normal() == Path(path).lexically_normal();
        });
    });
    return paths;
}

} // namespace dicer
