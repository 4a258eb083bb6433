#include "core/archive/set_members.h"

#include "core/array/text.h"
#include "core/keep/source_files.h"

#include <algorithm>
#include <new>
#include <set>
#include <system_error>

namespace dicer {
namespace {

std::vector<std::string> paths_in_tree(const Path& tree, const std::vector<Description>& arrays,
                                       const std::string& known) {
    std::set<std::string> files;
    for (const Description& array : arrays) {
        for_each_file(array, [&](const Path& file) { files.insert(file); });
    }
    std::set<std::string> paths;
    for (const std::string& file : files) {
        paths.insert(file == (tree / known).native() ? known : path_in_tree(tree, file));
    }
    return {paths.begin(), paths.end()};
}

} // namespace

std::string path_in_tree(const Path& tree, const Path& file) {
    const Path plain = absolute(file).lexically_normal();
    const Path inner = plain.lexically_relative(tree);
    if (is_url(file) || inner.empty() || *inner.begin() == "..") {
        fail("it needs {}, which is outside the folder that is archived", file.string());
    }
    if (weakly_canonical(absolute(file)) != plain) {
        fail("it needs {}, which is behind a symbolic link", file.string());
    }
    return inner;
}

std::vector<std::string> members_of(const Path& tree, const OriginalName& name,
                                    const Format* format, const Context& context) {
    const OpenedOriginal original = open_original(tree, name, context);
    const SourceRequest& request = original.request;
    std::vector<Description> arrays;
    for (const Entry& entry : arrays_in(original.container)) {
        const std::string& id =
            request.takes_all_arrays || request.open.as_plate ? entry.id : request.open.array;
        note_files(arrays, open_entry(original.container, id, 0).description);
    }
    if (format != nullptr && format->linked_files != nullptr) {
        Description linked{.files = {request.name}};
        arrays.push_back(linked);
        for (const SourceFile& file : source_files({.name = request.name}, arrays, context)) {
            if (!file.path.empty()) {
                arrays.back().files.emplace_back(file.path);
            }
        }
    }
    return paths_in_tree(tree, arrays, name.source);
}

std::vector<std::vector<std::string>> groups_among(const Path& tree,
                                                   const std::vector<std::string>& files,
                                                   const Format& format, const Context& context) {
    std::vector<std::string> paths;
    paths.reserve(files.size());
    for (const std::string& file : files) {
        paths.push_back(tree / file);
    }
    std::ranges::sort(paths, naturally_before);
    // What is wrong with one of them shows when that one is converted.
    const Container all =
        format.open_together(paths[0], paths, {.lenient = true}, context.resources);
    std::vector<std::vector<std::string>> groups;
    for (const Entry& entry : all.entries) {
        objection_to([&] {
            groups.push_back(paths_in_tree(tree, {open_entry(all, entry.id, 0).description}, ""));
        });
    }
    return groups;
}

std::vector<std::string> files_below(const Path& tree, const std::string& folder) {
    std::vector<std::string> files;
    for (const auto& entry : std::filesystem::recursive_directory_iterator(tree / folder)) {
        if (entry.is_symlink()) {
            fail("{} is a symbolic link", entry.path().string());
        }
        if (entry.is_regular_file()) {
            files.push_back(entry.path().lexically_relative(tree));
        }
    }
    std::ranges::sort(files);
    return files;
}

std::string objection_to(const std::function<void()>& step) {
    try {
        step();
        return "";
    } catch (const SystemError&) {
        throw;
    } catch (const std::system_error&) {
        throw;
    } catch (const std::bad_alloc&) {
        throw;
    } catch (const std::exception& error) {
        return error.what();
    }
}

std::string failure_of(const std::function<void()>& step) {
    try {
        step();
        return "";
    } catch (const std::exception& error) {
        return error_text(error);
    }
}

} // namespace dicer
