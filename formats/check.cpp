#include "formats/check.h"

#include "core/array/text.h"

#include "formats/table.h"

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
    return verify(source, opened->second, resources, progress);
}

Verdict verify_pair(const SourceRequest& source, const std::string& output, bool whole,
                    const Resources& resources, Progress& progress) {
    const Dataset dataset = seekable(open_source(source, resources).dataset);
    OutputHints hints;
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
