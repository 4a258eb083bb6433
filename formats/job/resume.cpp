// Tells whether work that is found on disk belongs to this conversion.
#include "core/array/text.h"
#include "core/codec/hash.h"
#include "core/verify/axis_match.h"
#include "core/verify/plain_recipe.h"
#include "formats/job/check.h"
#include "formats/job/progress_record.h"
#include "formats/job/remote_publication.h"
#include "formats/job/writing.h"
#include "formats/record.h"
#include "formats/store/files.h"
#include "formats/table.h"

#include <sys/stat.h>

#include <algorithm>

namespace dicer {
namespace {

// Sizes and times stand for the contents. Folders do not count, as each machine has its own path.
struct SourceState {
    uint64_t sum = 0; // of the files' hashes, since a folder lists them in any order
    std::filesystem::file_time_type newest = std::filesystem::file_time_type::min();
    bool is_stream = false;

    void add_text(const std::string& text) {
        Xxh3 hash;
        hash.update(bytes_of(text));
        sum += std::stoull(hash.text().substr(0, 16), nullptr, 16);
    }

    void add_file(const Path& file, const std::string& name) {
        const auto time = last_write_time(file);
        add_text(fmt::format("{} {} {}", name, is_regular_file(file) ? file_size(file) : 0,
                             time.time_since_epoch().count()));
        newest = std::max(newest, time);
    }

    void add(const Path& path) {
        if (is_url(path)) {
            add_text(remote_stamp(path));
        } else if (is_directory(path)) {
            for (const auto& entry : std::filesystem::recursive_directory_iterator(
                     path, std::filesystem::directory_options::follow_directory_symlink)) {
                if (entry.is_regular_file()) {
                    add_file(entry.path(), entry.path().lexically_relative(path));
                }
            }
        } else if (is_regular_file(path) || is_block_file(path)) {
            add_file(path, path.filename());
        } else {
            is_stream = true;
        }
    }
};

SourceState source_state(const Conversion& job) {
    SourceState state;
    const Description* before = nullptr;
    for (const Step& step : job.steps) {
        const Description& own = step.dataset.description;
        state.is_stream = state.is_stream || step.source.info.growing_axis;
        if (before == nullptr || before->files != own.files || before->members != own.members) {
            for_each_file(own, [&](const Path& path) { state.add(path); });
        }
        before = &own;
    }
    return state;
}

// The source's as they were typed, and the output's as they were resolved.
Json options_json(const Conversion& job) {
    const SourceRequest& source = job.request.source;
    const RecipeOptions& recipe = source.recipe;
    const IndexOptions& index = source.indexing;
    Json json{job.format->name,  job.request.output.ngff == "0.4",
              source.open.array, source.open.level,
              source.open.shape, source.open.dtype,
              source.open.skip,  source.open.row_bytes,
              recipe.axes,       recipe.select,
              recipe.pad_to,     recipe.order,
              recipe.astype,     recipe.fill,
              recipe.missing,    recipe.fill_missing,
              recipe.force,      source.mask,
              source.tags,       source.members,
              index.axis,        index.buffer,
              index.base,        index.value};
    for (const Step& step : job.steps) {
        const Target& target = step.output.target;

        json.push_back({step.source.info.shape, type_name(step.source.info.type),
                        axes_json(step.source.info.axes), step.source.info.channels,
                        pyramid_json(target.pyramid), encoding_text(target)});
        for (const Grid& grid : target.levels) {
            json.push_back({grid.chunk, grid.shard});
        }
    }
    return json;
}

bool is_as_planned(const Step& step, const Description& found) {
    const Target& target = step.output.target;
    const ArrayInfo& info = step.request.info;
    const auto match = match_axes(info, found.info);
    if (!match || found.info.type != info.type ||
        std::max<size_t>(1, found.levels.size()) != target.levels.size()) {
        return false;
    }
    for (size_t level = 1; level < found.levels.size(); ++level) {
        if (found.levels[level] != level_shape(target.pyramid, info.shape, level)) {
            return false;
        }
    }
    // The formats that name axes are those that record how they were written.
    return !step.output.names_axes ||
           ((found.encoding.empty() || found.encoding == encoding_text(target)) &&
            found.chunk == target.levels[0].chunk && found.shard == target.levels[0].shard &&
            axis_names(found.info.axes) == axis_names(info.axes) &&
            calibration_differences(info, found.info, *match).empty() &&
            (!found.info.channels.empty() == !info.channels.empty()));
}

// A few rows from the middle show another selection, or another file of the same shape.
PlainArray middle_of(const PlainArray& array) {
    std::vector<Range> ranges;
    int64_t room = 4096;
    for (auto extent = array.info.shape.rbegin(); extent != array.info.shape.rend(); ++extent) {
        const int64_t count = std::min(*extent, room);
        ranges.insert(ranges.begin(), {(*extent - count) / 2, 1, count});
        room /= std::max<int64_t>(1, count);
    }
    return plain_selected(array, ranges);
}

bool holds_step(const Conversion& job, const Step& step, const std::string& name,
                bool source_is_newer) {
    OpenOptions options{.array = step.output.array, .lists_others = false};
    if (job.format->name == "raw") {
        options.shape = to_text(step.request.info.shape);
        options.dtype = type_name(step.request.info.type);
    }
    const Dataset output = open_dataset(name, options, job.resources);
    if (!is_as_planned(step, output.description) || !output.description.notices.empty()) {
        return false;
    }
    const auto part_of = [&](const PlainArray& array) {
        return source_is_newer ? array : middle_of(array);
    };
    Progress unseen;
    return verify(part_of(step.dataset.plain()), {.levels = {part_of(output.plain())}},
                  job.resources, unseen)
        .passed();
}

} // namespace

Json job_identity(const Conversion& job) {
    const SourceState state = job.format->is_folder ? source_state(job) : SourceState{};
    Xxh3 options;
    options.update(bytes_of(json_text(options_json(job))));
    return {{"source", state.is_stream ? Json() : Json(fmt::format("{:016x}", state.sum))},
            {"options", options.text()}};
}

bool is_done(const Conversion& job, const std::string& name, std::span<const Step> steps) {
    const Policy& policy = job.request.policy;
    const bool is_remote = is_url(name);
    const auto is_finished = [&] {
        const bool is_begun =
            job.format->is_folder && is_present(partial_name(name) / progress_folder / "job.json");
        return is_remote ? is_finished_remotely(name)
                         : is_present(name + std::string(job.format->companion)) && !is_begun;
    };
    if (!policy.resume || !is_finished()) {
        return false;
    }
    const bool is_stream = !steps[0].dataset.plain || steps[0].dataset.finish_stream;
    bool is_same = false;
    try {
        const bool source_is_newer =
            !is_stream && !is_remote &&
            source_state(job).newest > std::filesystem::last_write_time(name);
        is_same = !is_stream && std::ranges::all_of(steps, [&](const Step& step) {
            return holds_step(job, step, name, source_is_newer);
        });
    } catch (const SystemError&) {
        throw;
    } catch (const Error&) {
        is_same = false;
    }
    if (!is_same && !policy.overwrite) {
        fail("{} exists, but is not what this source and these options give: one of them has "
             "changed; add --overwrite to replace it",
             name);
    }
    return is_same;
}

} // namespace dicer
