#include "formats/check.h"

#include "core/array/text.h"

#include "formats/table.h"

#include <algorithm>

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
    Dataset dataset = seekable(open_dataset(output, options, resources.spill_folder));
    Stored stored = dataset.stored ? dataset.stored() : Stored{.levels = {dataset.plain()}};
    if (!dataset.stored) {
        stored.unchecked.push_back(fmt::format("checksums of {} data", dataset.description.format));
    }
    if (!stored.digest) {
        stored.digest = hints.digest;
    }
    return {std::move(dataset), std::move(stored)};
}

} // namespace

Verdict verify_path(const std::optional<PlainArray>& source, const std::string& output,
                    const OutputHints& hints, const Resources& resources, Progress& progress) {
    std::optional<std::pair<Dataset, Stored>> opened;
    try {
        opened = open_stored(output, hints, resources);
    } catch (const Damage& damage) {
        return {.checks = {{"opens", {damage.what()}}}};
    }
    Verdict verdict = verify(source, opened->second, resources, progress);
    for (const Path& file : opened->first.description.files) {
        std::error_code absent;
        if (std::ranges::any_of(hints.to_be_deleted, [&](const Path& other) {
                return equivalent(file, other, absent);
            })) {
            verdict.checks.push_back(
                {"own copy",
                 {file.string() + " belongs to both the source and the output, which is no copy"}});
            break;
        }
    }
    return verdict;
}

Verdict verify_pair(const SourceRequest& source, const std::string& output, bool whole,
                    const Resources& resources, Progress& progress) {
    const Dataset dataset = seekable(open_source(source, resources).dataset);
    OutputHints hints{.to_be_deleted = whole ? dataset.description.files : std::vector<Path>{}};
    if (output == "-" || lower_case(output).ends_with(".raw")) {
        hints.headerless = dataset.description.info;
    }
    Verdict verdict = verify_path(dataset.plain(), output, hints, resources, progress);
    verdict.not_covered = dataset.description.not_covered;
    if (whole) {
        Check check{"whole source", verdict.calibration};
        for (const std::string& part : verdict.not_covered) {
            check.failures.push_back("not in the output: " + part);
        }
        verdict.checks.push_back(check);
    }
    return verdict;
}

} // namespace dicer
