#include "core/job/keep_option.h"

#include "core/array/text.h"
#include "core/dataset/opening.h"
#include "core/store/files.h"

#include <algorithm>
#include <array>

namespace dicer {
namespace {

// The first that is given; empty if there is none.
std::string_view lossy_option(const SourceRequest& source) {
    const RecipeOptions& recipe = source.recipe;
    const std::array<std::pair<std::string_view, bool>, 6> options{{
        {"--select", !recipe.select.empty()},
        {"--level", source.open.level != 0},
        {"--astype", recipe.astype.has_value()},
        {"--missing", !recipe.missing.empty()},
        {"--fill-missing", !recipe.fill_missing.empty()},
        {"--mask", !source.mask.empty()},
    }};
    const auto* given =
        std::ranges::find(options, true, &std::pair<std::string_view, bool>::second);
    return given == options.end() ? "" : given->first;
}

void refuse_lossy_options(const ConvertRequest& request) {
    if (const std::string_view flag = lossy_option(request.source); !flag.empty()) {
        fail("--keep does not go with {}, which drops or changes values", flag);
    }
    if (!request.split.empty()) {
        fail("--keep does not go with --split, as each output holds only part of the source");
    }
}

// The rest would have to hold itself.
void refuse_output_within(const std::string& destination, const std::vector<SourceFile>& files) {
    const std::string output = resolved_path(destination);
    for (const SourceFile& file : files) {
        if (file.listed.kind != Listed::Kind::folder || file.path.empty()) {
            continue;
        }
        const std::string folder = resolved_path(file.path);
        if (output.starts_with(folder + "/") || output == folder ||
            partial_name(output) == folder) {
            fail("--keep: {} would be part of its own source; write it elsewhere", destination);
        }
    }
}

// By the first file of each array.
void add_keep_notices(Conversion& job) {
    for (const Description& array : job.source_files) {
        const bool is_series = array.series_files && !array.series_files->empty();
        if (job.request.source.open.raw || (!is_series && array.files.empty())) {
            continue;
        }
        const Path first = is_series ? Path(array.series_files->front()) : array.files.front();
        const Format* format =
            is_file(first) ? format_of(*job.context.formats, first, false) : nullptr;
        if (format != nullptr && !format->keep_notice.empty() &&
            std::ranges::count(job.notices, format->keep_notice) == 0) {
            job.notices.emplace_back(format->keep_notice);
        }
    }
}

} // namespace

bool could_keep(const SourceRequest& source) {
    return lossy_option(source).empty() && source.indexing.indices.empty() && source.tags.empty() &&
           source.name != "-";
}

void check_keep(const ConvertRequest& request, const FormatTable& formats) {
    if (request.output.keep == Keep::nothing) {
        return;
    }
    if (!request.format->holds_rest) {
        fail("--keep: {} has no place for the rest of a source; write {}", request.format->name,
             join_alternatives(output_suffixes(formats, &OutputFormat::holds_rest)));
    }
    refuse_lossy_options(request);
    if (request.source.name == "-" || presence(request.source.name) == Presence::pipe) {
        fail("--keep: a stream cannot be read twice; write it to a file first");
    }
}

void plan_keep(Conversion& job) {
    if (job.request.output.keep == Keep::nothing) {
        return;
    }
    if (job.request.handling) {
        job.kept_files = std::move(job.request.handling->kept_files);
    } else {
        job.kept_files = concerning("--keep", [&] {
            return source_files(job.request.source, job.source_files, job.context);
        });
        refuse_output_within(job.request.destination, job.kept_files);
        add_keep_notices(job);
    }
    job.charges.push_back(
        job.context.budget.charge(keeping_bytes + std::ssize(job.kept_files) * source_file_bytes));
}

std::unique_ptr<Keeping> begin_keeping(const Conversion& job, const WorkingPlace& place) {
    const Keep keep = job.request.output.keep;
    RangeList ranges(job.kept_files, {.mapped = true, .compressed = keep == Keep::rest},
                     job.context.resources.spill_folder);
    for (size_t n = 0; n < job.arrays().size(); ++n) {
        ranges.add(job.arrays()[n].output.array, open_array(job, n).dataset);
    }
    return std::make_unique<Keeping>(keep, job.kept_files, std::move(ranges),
                                     job.planned.collection->rest_writer(place),
                                     job.context.resources.threads > 1);
}

Original original_of(const Conversion& job) {
    return {.files =
                [&job] {
                    return job.kept_files.empty()
                               ? source_files(job.request.source, job.source_files, job.context)
                               : job.kept_files;
                },
            .for_each_array =
                [&job](const auto& visit) {
                    for (size_t n = 0; n < job.arrays().size(); ++n) {
                        visit(open_array(job, n).dataset);
                    }
                }};
}

Original original_of(const SourceArrays& sources, const SourceRequest& request,
                     const Context& context) {
    const auto for_each_array = [&sources](const std::function<void(const Dataset&)>& visit) {
        for (size_t n = 0; n < sources.size(); ++n) {
            visit(sources.open(n).dataset);
        }
    };
    const auto files = [for_each_array, &request, &context] {
        std::vector<Description> arrays;
        for_each_array([&](const Dataset& array) { note_files(arrays, array.description); });
        return source_files(request, arrays, context);
    };
    return {.files = files, .for_each_array = for_each_array};
}

bool has_wanted_rest(const Conversion& job, const Container& output) {
    const Keep wanted = job.request.output.keep;
    if (wanted == Keep::nothing || !output.rest) {
        return wanted == Keep::nothing;
    }
    const StoredRest rest = output.rest();
    return parse_rest_record(rest.record).keep == wanted && lists_files(rest, job.kept_files);
}

WayBack recorded_way_back(const Conversion& job, const std::string& output) {
    if (!job.format().holds_rest) {
        return WayBack::none;
    }
    const Container container = open_container(output, {}, job.context);
    return container.rest ? parse_rest_record(container.rest().record).way_back() : WayBack::none;
}

} // namespace dicer
