#include "core/archive/set_finder.h"

#include "core/archive/header_survey.h"
#include "core/archive/set_members.h"

#include <algorithm>
#include <map>
#include <utility>

namespace dicer {

// One folder that has something to store.
struct SetFinder::Survey : FolderFindings {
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

// A file that a larger set holds does not lead one of its own.
void SetFinder::find_by_headers(Survey& survey) {
    std::vector<std::pair<const TreeFile*, const HeaderFinding*>> leaders;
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

void SetFinder::find_sets(Survey& survey, const Context& context) {
    for (const TreeFile& file : survey.contents.files) {
        if (file.is_pending() && claimed_.contains(file.path)) {
            stored_earlier_.push_back(&file);
        }
    }
    if (survey.contents.folder->is_in_store) {
        return;
    }
    if (looks_ahead_) {
        find_image_folder(survey, context);
    }
    for (const SeriesRule& rule : rules_) {
        find_series(survey, rule, context);
    }
    find_by_headers(survey);
    find_groups(survey, context);
}

void SetFinder::add_single_files(Survey& survey) {
    TreeFolder& folder = *survey.contents.folder;
    std::vector<TreeFile>& files = survey.contents.files;
    for (size_t n = 0; n < files.size(); ++n) {
        TreeFile& file = files[n];
        const bool is_in_set = claimed_.erase(file.path) > 0;
        if (!file.is_pending()) {
            continue;
        }
        // A file of a set needs its own names too, in case the set cannot be converted.

        file.copy_number = folder.names.reserve_copy(name_part(file.path), file.version);
        if (file.is_image) {
            file.output_number = folder.names.reserve_output(name_part(file.path), file.version);
        }
        if (!is_in_set) {
            const auto finding = survey.findings.find(n);
            survey.tasks.push_back(
                {.folder = &folder,
                 .file = &file,
                 .objection = finding == survey.findings.end() ? "" : finding->second.objection});
        }
    }
}

std::vector<StoreTask> SetFinder::tasks_for(std::vector<FolderContents>& folders,
                                            const Context& context) {
    std::vector<Survey> surveys;
    for (FolderContents& contents : folders) {
        if (std::ranges::any_of(contents.files, &TreeFile::is_pending)) {
            surveys.push_back({{contents}});
        }
    }
    std::vector<FolderFindings*> all;
    for (Survey& survey : surveys) {
        if (!survey.contents.folder->is_in_store) {
            all.push_back(&survey);
        }
    }
    read_headers(tree_, all, takes_samples_, context);
    std::vector<StoreTask> tasks;
    for (Survey& survey : surveys) {
        find_sets(survey, context);
        add_single_files(survey);
        std::ranges::move(survey.tasks, std::back_inserter(tasks));
    }
    return tasks;
}

} // namespace dicer
