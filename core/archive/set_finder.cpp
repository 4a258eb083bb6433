#include "core/archive/set_finder.h"

#include "core/archive/set_members.h"
#include "core/vault/side_by_side.h"

#include <algorithm>
#include <map>
#include <mutex>
#include <unordered_map>
#include <utility>

namespace dicer {
namespace {

// A store is kept as it is, in a folder or in a zip file.
bool is_converted_format(const Format* format) {
    return format != nullptr && std::ranges::none_of(format->outputs, &OutputFormat::is_folder);
}

// Its files can join a set that was stored without them.
bool can_gather(const TreeFile& file) {
    return file.is_pending() && file.format != nullptr &&
           (file.format->open_together != nullptr || file.format->linked_files != nullptr);
}

// Whatever keeps a set from being found shows again when its files are stored one by one.
std::string failure_of(const std::function<void()>& step) {
    try {
        step();
        return "";
    } catch (const std::exception& error) {
        return error_text(error);
    }
}

} // namespace

// One folder that has something to store.
struct SetFinder::Survey {
    FolderContents& contents;
    std::map<size_t, Finding> findings; // by the number of the file; most have none
    std::vector<StoreTask> tasks;
};

void SetFinder::add_set(Survey& survey, FileSet set, TreeFolder& home, const std::string& name) {
    const TreeFolder& folder = *survey.contents.folder;
    std::vector<TreeFile>& files = survey.contents.files;
    std::vector<std::string> ahead;
    int64_t version = 1;
    for (const std::string& path : set.original.files) {
        const auto own = std::ranges::lower_bound(files, path, {}, &TreeFile::path);
        if (claimed_.contains(path)) {
            continue;
        }
        if (own != files.end() && own->path == path && own->is_pending()) {
            set.pending.push_back(&*own);
            version = std::max(version, own->version);
        } else if (looks_ahead_ && is_walked_before(folder.path, folder_part(path))) {
            ahead.push_back(path);
        }
    }
    if (set.pending.empty()) {
        return;
    }
    // The entry of the first will describe the output.
    std::stable_partition(set.pending.begin(), set.pending.end(),
                          [&](const TreeFile* file) { return file->path == set.original.source; });
    for (const TreeFile* file : set.pending) {
        claimed_.insert(file->path);
    }
    claimed_.insert(ahead.begin(), ahead.end());
    set.namesake = join_keys(home.path, name);
    set.files_ahead = std::ssize(ahead);
    set.stem = join_keys(home.stored,
                         home.names.output_stem(name, home.names.reserve_output(name, version)));
    const TreeFile* first = set.pending[0];
    survey.tasks.push_back(
        {.folder = &folder, .file = first, .set = std::make_unique<FileSet>(std::move(set))});
}

void SetFinder::find_series(Survey& survey, const SeriesRule& rule, const Context& context) {
    std::map<SeriesKey, std::vector<std::string>> members;
    std::set<SeriesKey> wanted;
    for (const TreeFile& file : survey.contents.files) {
        if (const auto series = rule.series_of(file.path);
            series && !claimed_.contains(file.path)) {
            members[*series].push_back(file.path);
            if (file.is_pending()) {
                wanted.insert(*series);
            }
        }
    }
    for (const SeriesKey& series : wanted) {
        if (rule.spans_folders() &&
            !(looks_ahead_ && tried_series_.emplace(&rule, series).second)) {
            continue;
        }
        OriginalName name{.source = rule.pattern_of(series), .is_series = true};
        const std::string failure = failure_of([&] {
            name.files = rule.spans_folders() ? rule.files_of(series) : members[series];
            name.files = members_of(tree_, name, nullptr, context);
        });
        if (!failure.empty() || name.files.empty()) {
            log_.notice(name.source, "its files are stored one by one: " + failure);
            continue;
        }
        TreeFolder* home = survey.contents.folder.get();
        while (home->path != series.folder) {
            home = home->parent.get();
        }
        const auto first = std::ranges::find_if(
            name.files, [&](const std::string& path) { return rule.series_of(path) == series; });
        std::string own = first == name.files.end()
                              ? std::string(name_part(name.files[0]))
                              : first->substr(series.folder.empty() ? 0 : series.folder.size() + 1);
        std::ranges::replace(own, '/', '_');
        add_set(survey, {.original = std::move(name)}, *home, own);
    }
}

// The outermost that this folder is, or lies in.
void SetFinder::find_image_folder(Survey& survey, const Context& context) {
    std::vector<TreeFolder*> unprobed;
    for (TreeFolder* each = survey.contents.folder.get(); each->parent && !each->was_probed;
         each = each->parent.get()) {
        unprobed.insert(unprobed.begin(), each);
    }
    for (TreeFolder* folder : unprobed) {
        folder->was_probed = true;
        folder->is_in_image = folder->parent->is_in_image;
        FileSet set{.original = {.source = folder->path}};
        const std::string failure = failure_of([&] {
            if (!folder->is_in_image) {
                set.format = format_of(*context.formats, tree_ / folder->path, true);
            }
            if (is_converted_format(set.format)) {
                folder->is_in_image = true;
                set.original.files = files_below(tree_, folder->path);
            }
        });
        if (!failure.empty() && folder->is_in_image) {
            log_.notice(folder->path, "its files are copied: " + failure);
        } else if (!set.original.files.empty()) {
            add_set(survey, std::move(set), *folder->parent, std::string(name_part(folder->path)));
        }
    }
}

void SetFinder::read_headers(std::vector<Survey>& surveys, const Context& context) const {
    std::vector<std::pair<Survey*, size_t>> wanted;
    std::mutex mutex;
    // Each file of a set may name all the others. Only the first needs to be heard.
    std::unordered_map<std::string, int64_t> first_naming;
    const auto read = [&](int64_t number, const Context& own, bool /*is_alone*/) {
        Survey& survey = *wanted[number].first;
        TreeFile& file = survey.contents.files[wanted[number].second];
        Finding finding;
        failure_of([&] {
            const Format* format = format_of(*own.formats, tree_ / file.path, false);
            file.format = format;
            std::unique_lock lock(mutex);
            const auto named = first_naming.find(file.path);
            const bool is_named = named != first_naming.end() && named->second < number;
            lock.unlock();
            if (!is_named && is_converted_format(format) && format->open_together == nullptr) {
                finding.objection = objection_to([&] {
                    finding.members = members_of(tree_, {.source = file.path}, format, own);
                });
            }
        });
        if (finding.members.size() > 1 || !finding.objection.empty()) {
            const std::scoped_lock lock(mutex);
            for (const std::string& member : finding.members) {
                int64_t& first = first_naming.try_emplace(member, number).first->second;
                first = std::min(first, number);
            }
            survey.findings[wanted[number].second] = std::move(finding);
        }
        return true;
    };
    // First the files that are to be stored, and then those that may belong with them.
    for (const bool takes_pending : {true, false}) {
        wanted.clear();
        first_naming.clear();
        for (Survey& survey : surveys) {
            const std::vector<TreeFile>& files = survey.contents.files;
            const bool gathers = std::ranges::any_of(files, can_gather);
            for (size_t n = 0; n < files.size() && !survey.contents.folder->is_in_store; ++n) {
                const TreeFile& file = files[n];
                const bool may_belong = file.was_in_set || (gathers && file.was_converted);
                if (takes_pending ? file.is_pending() : !file.is_pending() && may_belong) {
                    wanted.emplace_back(&survey, n);
                }
            }
        }
        side_by_side(std::ssize(wanted), context, read);
    }
}

// A file that a larger set holds does not lead one of its own.
void SetFinder::find_by_headers(Survey& survey) {
    std::vector<std::pair<const TreeFile*, const Finding*>> leaders;
    for (const auto& [number, finding] : survey.findings) {
        if (!finding.members.empty()) {
            leaders.emplace_back(&survey.contents.files[number], &finding);
        }
    }
    std::ranges::stable_sort(leaders, std::greater(),
                             [](const auto& leader) { return leader.second->members.size(); });
    std::unordered_set<std::string_view> held;
    for (const auto& [file, finding] : leaders) {
        if (!held.contains(file->path) && !claimed_.contains(file->path)) {
            held.insert(finding->members.begin(), finding->members.end());
            add_set(survey,
                    {.original = {.source = file->path, .files = finding->members},
                     .format = file->format},
                    *survey.contents.folder, std::string(name_part(file->path)));
        }
    }
}

void SetFinder::find_groups(Survey& survey, const Context& context) {
    for (const Format& format : *context.formats) {
        std::vector<std::string> files;
        bool has_pending = false;
        for (const TreeFile& file : survey.contents.files) {
            if (file.format == &format && format.open_together != nullptr &&
                !claimed_.contains(file.path)) {
                files.push_back(file.path);
                has_pending = has_pending || file.is_pending();
            }
        }
        std::vector<std::vector<std::string>> groups;
        if (has_pending && files.size() > 1) {
            failure_of([&] { groups = groups_among(tree_, files, format, context); });
        }
        for (std::vector<std::string>& group : groups) {
            if (const std::string name(name_part(group.at(0))); group.size() > 1) {
                add_set(survey, {.original = {.files = std::move(group)}, .format = &format},
                        *survey.contents.folder, name);
            }
        }
    }
}

std::vector<StoreTask> SetFinder::tasks_for(std::vector<FolderContents>& folders,
                                            const Context& context) {
    std::vector<Survey> surveys;
    for (FolderContents& contents : folders) {
        if (std::ranges::any_of(contents.files, &TreeFile::is_pending)) {
            surveys.push_back({contents});
        }
    }
    read_headers(surveys, context);
    std::vector<StoreTask> tasks;
    for (Survey& survey : surveys) {
        TreeFolder& folder = *survey.contents.folder;
        for (const TreeFile& file : survey.contents.files) {
            if (file.is_pending() && claimed_.contains(file.path)) {
                stored_earlier_.push_back(&file);
            }
        }
        if (!folder.is_in_store) {
            if (looks_ahead_) {
                find_image_folder(survey, context);
            }
            for (const SeriesRule& rule : rules_) {
                find_series(survey, rule, context);
            }
            find_by_headers(survey);
            find_groups(survey, context);
        }
        std::ranges::move(survey.tasks, std::back_inserter(tasks));
        std::vector<TreeFile>& files = survey.contents.files;
        for (size_t n = 0; n < files.size(); ++n) {
            TreeFile& file = files[n];
            const bool is_in_set = claimed_.erase(file.path) > 0;
            if (!file.is_pending()) {
                continue;
            }
            // A file of a set needs its own names too, in case the set cannot be converted.
            file.is_image = is_converted_format(file.format);
            file.copy_number = folder.names.reserve_copy(name_part(file.path), file.version);
            if (file.is_image) {
                file.output_number =
                    folder.names.reserve_output(name_part(file.path), file.version);
            }
            if (!is_in_set) {
                const auto finding = survey.findings.find(n);
                tasks.push_back({.folder = &folder,
                                 .file = &file,
                                 .objection = finding == survey.findings.end()
                                                  ? ""
                                                  : finding->second.objection});
            }
        }
    }
    return tasks;
}

} // namespace dicer
