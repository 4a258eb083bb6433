#include "core/dataset/series/raw_series.h"

#include "core/array/stack.h"
#include "core/array/text.h"
#include "core/dataset/derived.h"
#include "core/dataset/series/numbering.h"
#include "core/dataset/series/series.h"
#include "core/store/files.h"
#include "core/system/intake.h"

#include <algorithm>

namespace dicer {
namespace {

constexpr size_t most_pipes = 256;

bool is_pipe_path(const std::string& path) { return presence(path) == Presence::pipe; }

// The members' first axis goes before the pattern's, unless each member is only one frame.
AxisOrder frames_first(size_t outer_rank, size_t rank, const RawOptions& member) {
    AxisOrder order = c_order(rank);
    if (member.info.rank() > member.framing.rank && rank == outer_rank + member.info.rank()) {
        std::rotate(order.begin(), order.begin() + outer_rank, order.begin() + outer_rank + 1);
    }
    return order;
}

// --axes may have the pattern's axes too.
ArrayInfo named_member(const RawOptions& member, const std::vector<Axis>& outer) {
    std::vector<std::string> names = member.axes;
    if (names.size() > member.info.rank()) {
        std::erase_if(names, [&](const std::string& name) {
            return std::ranges::count(outer, name, &Axis::name) > 0;
        });
    }
    ArrayInfo info = member.info;
    if (names.size() == info.rank()) {
        name_axes(info.axes, names);
    }
    return info;
}

// With `copy`, the joined stream is read from that file.
Container pipes_container(const std::string& pattern, std::vector<std::string> paths,
                          const std::optional<std::string>& copy, const RawOptions& member,
                          const Context& context) {
    const Arrangement arrangement =
        concerning(pattern, [&] { return arrange_by_pattern(parse_name_pattern(pattern), paths); });
    if (paths.size() > most_pipes) {
        fail("{} pipes are past the limit of {}", paths.size(), most_pipes);
    }
    Stack stack =
        make_stack(arrangement.shape, arrangement.axes, named_member(member, arrangement.axes));
    set_channels(stack.info, arrangement.channels);
    const ArrayInfo joined =
        permuted(stack.info, frames_first(stack.outer_rank, stack.info.rank(), member));
    const auto format = std::ranges::find_if(
        *context.formats, [](const Format& each) { return each.open_pipes != nullptr; });
    if (copy) {
        paths = {*copy};
    } else if (member.intake) {
        member.intake->pipes = paths;
        member.intake->pipes.insert(member.intake->pipes.begin(), pattern);
    }
    Dataset dataset = format->open_pipes(paths, member, joined, context.resources);
    dataset.description.files.assign(paths.begin(), paths.end());
    dataset.description.notices = arrangement.notices;
    return single_array(pattern, dataset);
}

} // namespace

std::optional<Container> open_pipe_series(const std::string& name, const OpenOptions& options,
                                          const Context& context) {
    if (const Intake* intake = options.raw ? options.raw->intake.get() : nullptr;
        intake != nullptr && intake->is_replay && intake->pipes.size() > 1) {
        return pipes_container(intake->pipes[0], {intake->pipes.begin() + 1, intake->pipes.end()},
                               name, *options.raw, context);
    }
    if (!options.raw || is_url(name) || !is_series_name(name) ||
        presence(name) != Presence::absent) {
        return std::nullopt;
    }
    const NamePattern pattern = parse_name_pattern(name);
    std::vector<std::string> paths = list_matches(pattern);
    const auto pipe = std::ranges::find_if(paths, is_pipe_path);
    if (pipe == paths.end()) {
        return std::nullopt;
    }
    if (pattern.axes.empty()) {
        fail("{} stands for named pipes; say which axis they make, as in 'cam{{c}}'", name);
    }
    // A file may stand in for a pipe, but an output or a log beside them is none of them.
    std::erase_if(paths, [like = name_template(*pipe)](const std::string& path) {
        return !is_pipe_path(path) && !(is_file(path) && name_template(path) == like);
    });
    return pipes_container(name, paths, std::nullopt, *options.raw, context);
}

bool names_member_axes(const SourceRequest& request, const Description& stored) {
    const std::optional<RawOptions>& member = request.open.raw;
    if (!member || member->axes.empty() || stored.info.rank() <= member->info.rank()) {
        return false;
    }
    if (stored.series_files) {
        return member->axes.size() == member->info.rank();
    }
    return member->axes.size() >= member->info.rank() &&
           std::ranges::all_of(member->axes, [&](const std::string& name) {
               return std::ranges::count(stored.info.axes, name, &Axis::name) > 0;
           });
}

Dataset with_member_axes(Dataset stored, const RawOptions& member) {
    if (!stored.description.series_files) { // pipes have them from the start
        return stored;
    }
    const ArrayInfo info = stored.description.info;
    const size_t outer_rank = info.rank() - member.axes.size();
    std::vector<std::string> names = axis_names(info.axes);
    std::ranges::copy(member.axes, names.begin() + outer_rank);
    const Recipe named = make_recipe({.axes = {join(names, ","), names}}, info);
    return with_axis_order(with_recipe(std::move(stored), named),
                           frames_first(outer_rank, info.rank(), member));
}

} // namespace dicer
