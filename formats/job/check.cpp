#include "formats/job/check.h"

#include "core/array/text.h"
#include "formats/derived.h"
#include "formats/job/split.h"
#include "formats/output.h"
#include "formats/table.h"

#include <sys/stat.h>

#include <algorithm>
#include <set>

namespace dicer {
namespace {

// The dataset comes along, as it owns the copy of a piped file.
std::pair<Dataset, Stored> open_stored(const std::string& output, const OutputHints& hints,
                                       const Resources& resources) {
    OpenOptions options = hints.open;
    if (hints.headerless) {
        options.shape = to_text(hints.headerless->shape);
        options.dtype = type_name(hints.headerless->type);
    }
    Dataset dataset = seekable(open_dataset(output, options, resources));
    Stored stored = dataset.stored ? dataset.stored() : Stored{.levels = {dataset.plain()}};
    if (!dataset.stored) {
        stored.unchecked.push_back(fmt::format("checksums of {} data", dataset.description.format));
    }
    if (!stored.digest) {
        stored.digest = hints.digest;
    }
    return {std::move(dataset), std::move(stored)};
}

// What is the same for every name of a file.
std::string identity_of(const Path& path) {
    struct stat status {};
    return stat(path.c_str(), &status) == 0 ? fmt::format("{}:{}", status.st_dev, status.st_ino)
                                            : (path / "").lexically_normal().string();
}

void check_own_copy(const Description& source, const Description& output, Verdict& verdict) {
    std::set<std::string> own;
    for_each_file(output, [&](const Path& file) { own.insert(identity_of(file)); });
    Check check{"own copy"};
    for_each_file(source, [&](const Path& file) {
        if (check.failures.empty() && own.contains(identity_of(file))) {
            check.failures = {file.string() +
                              " belongs to both the source and the output, which is no copy"};
            verdict.checks.push_back(check);
        }
    });
}

// The arrays of an output, which is just "" if it has one.
std::vector<std::string> arrays_in(const std::string& output, OpenOptions options,
                                   const Resources& resources) {
    options.array.clear();
    if (output == "-" || std::filesystem::is_other(output)) { // a pipe can be opened only once
        return {""};
    }
    try {
        const auto parts = open_dataset(output, options, resources).description.parts;
        return parts.size() > 1 ? parts : std::vector<std::string>{""};
    } catch (const Ambiguous& several) {
        return several.arrays;
    } catch (const Damage&) {
        return {""}; // which is reported when it is opened again
    }
}

// By name where the output kept the names, and otherwise by position.
std::vector<std::string> counterparts(const std::vector<OpenedSource>& parts,
                                      const std::vector<std::string>& arrays) {
    std::vector<std::string> names(parts.size());
    std::ranges::transform(parts, names.begin(), &OpenedSource::array);
    std::vector<std::string> found;
    for (const std::string& path : leaf_paths(names)) {
        const auto same = std::ranges::find_if(
            arrays, [&](const std::string& array) { return array == path || array == "/" + path; });
        if (same != arrays.end()) {
            found.push_back(*same);
        }
    }
    return found.size() == parts.size() ? found : arrays;
}

class Verification {
public:
    Verification(const VerifyRequest& request, const Resources& resources, Progress& progress)
        : request_(request), resources_(resources), progress_(progress) {}

    Verdict check_alone() {
        const SourceRequest& output = request_.source;
        const bool is_chosen = !output.open.array.empty() && !takes_all_arrays(output);
        const auto arrays = is_chosen ? std::vector{output.open.array}
                                      : arrays_in(output.name, output.open, resources_);
        for (const std::string& array : arrays) {
            OutputHints hints{.open = output.open, .share = request_.share};
            hints.open.array = array;
            hints.open.lists_others = arrays.size() == 1;
            merge(verdict_, verify_path(std::nullopt, output.name, hints, resources_, progress_),
                  arrays.size() > 1 ? array : "");
        }
        return *verdict_;
    }

    Verdict check_against_source() {
        const std::vector<OpenedSource> parts = open_sources(request_.source, resources_);
        if (!request_.split.empty()) {
            compare_split(seekable(parts[0].dataset));
        } else if (parts.size() == 1) {
            compare(seekable(parts[0].dataset), request_.output, "", "");
        } else {
            compare_all(parts);
        }
        for (const OpenedSource& part : parts) {
            for (const std::string& missing : part.dataset.description.not_covered) {
                if (std::ranges::count(verdict_->not_covered, missing) == 0) {
                    verdict_->not_covered.push_back(missing);
                }
            }
        }
        if (request_.whole) {
            Check check{"whole source", verdict_->calibration};
            for (const std::string& part : verdict_->not_covered) {
                check.failures.push_back("not in the output: " + part);
            }
            verdict_->checks.push_back(check);
        }
        return *verdict_;
    }

private:
    void compare(const Dataset& source, const std::string& output, const std::string& array,
                 const std::string& label) {
        OutputHints hints{.open = {.array = array, .lists_others = array.empty()},
                          .share = request_.share,
                          .mark = request_.mark};
        hints.to_be_deleted = request_.whole ? std::optional(source.description) : std::nullopt;
        if (output == "-" || lower_case(output).ends_with(".raw")) {
            hints.headerless = source.description.info;
        }
        merge(verdict_, verify_path(source.plain(), output, hints, resources_, progress_), label);
    }

    void compare_all(const std::vector<OpenedSource>& parts) {
        const auto arrays = counterparts(parts, arrays_in(request_.output, {}, resources_));
        if (arrays.size() != parts.size()) {
            merge(verdict_,
                  {.checks = {{"arrays",
                               {fmt::format(
                                   "the source has {} arrays, and the output is damaged or has {}",
                                   parts.size(), arrays.size())}}}},
                  "");
            return;
        }
        for (size_t n = 0; n < parts.size(); ++n) {
            compare(parts[n].dataset, request_.output, arrays[n], arrays[n]);
        }
    }

    void compare_split(const Dataset& source) {
        const ArrayInfo& info = source.description.info;
        const size_t axis =
            concerning("--split", [&] { return axis_named(info.axes, request_.split); });
        if (info.shape[axis] == 0) {
            fail("--split {}: the source has nothing along that axis", request_.split);
        }
        for (int64_t index = 0; index < info.shape[axis]; ++index) {
            const std::string name = split_name(request_.output, request_.split, index);
            compare(
                following(source,
                          make_recipe({.select = fmt::format("{}={}", info.axes[axis].name, index)},
                                      info)),
                name, "", name);
        }
    }

    const VerifyRequest& request_;
    const Resources& resources_;
    Progress& progress_;
    std::optional<Verdict> verdict_;
};

} // namespace

Verdict verify_path(const std::optional<PlainArray>& source, const std::string& output,
                    const OutputHints& hints, const Resources& resources, Progress& progress) {
    std::optional<std::pair<Dataset, Stored>> opened;
    try {
        opened = open_stored(output, hints, resources);
    } catch (const Damage& damage) {
        return {.checks = {{"opens", {damage.what()}}}};
    }
    Verdict verdict = verify(source, opened->second, resources, progress,
                             {hints.share.number, hints.share.count}, hints.mark);
    if (hints.to_be_deleted) {
        check_own_copy(*hints.to_be_deleted, opened->first.description, verdict);
    }
    return verdict;
}

void merge(std::optional<Verdict>& all, Verdict more, const std::string& name) {
    const std::string prefix = name.empty() ? "" : name + ": ";
    Verdict& sum = all ? *all : all.emplace();
    for (Check& check : more.checks) {
        for (std::string& failure : check.failures) {
            failure.insert(0, failure.starts_with(name) ? "" : prefix);
        }
        sum.checks.push_back({prefix + check.name, std::move(check.failures)});
    }
    for (const std::string& difference : more.calibration) {
        sum.calibration.push_back(prefix + difference);
    }
    std::ranges::copy_if(
        more.unchecked, std::back_inserter(sum.unchecked),
        [&](const std::string& item) { return std::ranges::count(sum.unchecked, item) == 0; });
    sum.compared += more.compared;
    sum.differences.count += more.differences.count;
    sum.differences.first = sum.differences.first ? sum.differences.first : more.differences.first;
}

Verdict run_verification(const VerifyRequest& request, const Resources& resources,
                         Progress& progress) {
    Verification verification(request, resources, progress);
    return request.output.empty() ? verification.check_alone()
                                  : verification.check_against_source();
}

} // namespace dicer
