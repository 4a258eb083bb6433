#include "core/job/stream/appending.h"

#include "core/array/text.h"
#include "core/dataset/derived.h"
#include "core/dataset/moved_margins.h"
#include "core/job/progress_record.h"
#include "core/pipeline/adaptors.h"
#include "core/pipeline/flat_io.h"
#include "core/pipeline/stack_source.h"
#include "core/pipeline/staging.h"
#include "core/verify/axis_match.h"
#include "core/verify/plain_recipe.h"

#include <algorithm>
#include <array>
#include <cstring>
#include <optional>
#include <string_view>
#include <utility>
#include <vector>

namespace dicer {
namespace {

// Reads the part of a box that lies in `region` from a source that holds just that.
void read_part_in(const Box& region, Reader& reader, const Box& box, const View& out) {
    const Box part = intersection(box, region);
    if (element_count(part.shape) > 0) {
        Box own = part;
        std::ranges::transform(part.origin, region.origin, own.origin.begin(), std::minus{});
        reader.read(own, out.from(part.origin, box.origin));
    }
}

Access moved_along(Access access, size_t axis, int64_t frames) {
    access.anchor[axis] = (access.anchor[axis] + frames) % access.block[axis];
    return access;
}

// `later` comes after so many frames, of which `last` holds the last.
Source following_frames(int64_t frames, const Source& last, Source later, size_t axis) {
    Box before = whole(last.info.shape);
    before.origin[axis] = frames - before.shape[axis];
    Box after = whole(later.info.shape);
    after.origin[axis] = frames;
    later.info.shape[axis] += frames;
    later.access = moved_along(later.access, axis, frames);
    later.access.reader_bytes += last.access.reader_bytes;
    later.scout = nullptr;
    for (std::function<int64_t()>* count : {&later.frames, &later.frames_ready}) {
        if (*count) {
            *count = [own = *count, frames] { return frames + own(); };
        }
    }
    later.open = [=, open_last = last.open, open = std::move(later.open)](ElementKernels& kernels) {
        return make_reader([=, first = open_last(kernels),
                            second = open(kernels)](const Box& box, const View& out) {
            read_part_in(before, *first, box, out);
            read_part_in(after, *second, box, out);
        });
    };
    return later;
}

Source staged_source(const ArrayInfo& info, const Staging& staging) {
    const ReadAt read_at = [get = staging.get](int64_t offset, Bytes out) {
        if (const StagedArray& staged = get(); staged.file) {
            staged.file->read_at(offset, out);
        } else {
            std::memcpy(out.data(), &staged.elements[offset], out.size());
        }
    };
    const Shape strides = packed_strides(info.shape, info.type.bytes);
    return flat_source(info, read_at, strided_layout(info.shape, strides, 0), false);
}

void refuse_with_append(const ConvertRequest& request) {
    const Policy& policy = request.policy;
    const std::array<std::pair<std::string_view, bool>, 8> others{
        {{"--overwrite", policy.overwrite},
         {"--resume", policy.resume},
         {"--part and --finish", policy.is_shared()},
         {"--split", !request.split.empty()},
         {"--array all", request.source.takes_all_arrays},
         {"--keep", request.output.keep != Keep::nothing},
         {"--codec copy", request.output.copies},
         {"an output on S3", is_url(request.destination)}}};
    for (const auto& [what, is_given] : others) {
        if (is_given) {
            fail("--append does not go with {}", what);
        }
    }
    if (request.format->extend == nullptr) {
        fail("--append needs a .zarr or .ome.zarr output");
    }
}

Dataset as_one_frame(const Dataset& frame, const Axis& axis) {
    Dataset frames{frame.description};
    ArrayInfo& info = frames.description.info;
    Stack stack{info, 1, c_order(info.rank())};
    info.shape.insert(info.shape.begin(), 1);
    info.axes.insert(info.axes.begin(), axis);
    stack.info = info;
    const Margins& own = frame.description.margins;
    frames.description.margins =
        margins_stacked(stack, own, info.rank() - 1, [own](int64_t) { return own; });
    frames.source = [stack, open = frame.source] {
        const Source one = open();
        return stacked(stack, one.access, [one](int64_t) { return one; });
    };
    frames.plain = [info, open = frame.plain] {
        std::vector<std::optional<size_t>> axes{std::nullopt};
        std::ranges::copy(c_order(info.rank() - 1), std::back_inserter(axes));
        PlainArray all = plain_rearranged(open(), axes);
        all.info = info;
        return all;
    };
    return frames;
}

// By name where the source has the same ones, and by position where it states no others.
std::optional<AxisOrder> order_like(const ArrayInfo& source, const ArrayInfo& output) {
    const auto are_alike = [](const Axis& a, const Axis& b) {
        return a.name == b.name || (axis_role(a) != 0 && axis_role(a) == axis_role(b));
    };
    const auto may_be_alike = [&](const Axis& a, const Axis& b) {
        return a.guessed || b.guessed || are_alike(a, b);
    };
    if (std::ranges::equal(source.axes, output.axes, may_be_alike)) {
        return c_order(source.rank());
    }
    AxisOrder order;
    for (const Axis& wanted : output.axes) {
        const auto found = std::ranges::find_if(
            source.axes, [&](const Axis& axis) { return are_alike(axis, wanted); });
        order.push_back(static_cast<size_t>(found - source.axes.begin()));
    }
    return is_axis_order(order, source.rank()) ? std::optional(order) : std::nullopt;
}

std::string frames_text(const ArrayInfo& info) {
    return fmt::format("{} of {} (axes {})",
                       to_text({info.shape.begin() + 1, info.shape.end()}, " x "),
                       type_name(info.type), join(axis_names(info.axes), ","));
}

// What only one of them states is no difference, and the new frames may lie anywhere.
void require_same_calibration(ArrayInfo source, ArrayInfo output, const std::string& name) {
    source.shape[0] = output.shape[0];
    for (size_t d = 0; d < source.rank(); ++d) {
        Axis& axis = source.axes[d];
        const Axis own = std::exchange(axis, output.axes[d]);
        if (own.scale && axis.scale) {
            axis.scale = own.scale;
            axis.unit = own.unit;
        }
    }
    if (source.channels.empty() || output.channels.empty()) {
        source.channels = output.channels;
    }
    const std::vector<std::string> differences =
        calibration_differences(source, output, match_axes(source, output).value());
    if (!differences.empty()) {
        fail("--append: the frames do not fit {}: {}; --scale and --channels set the source's",
             name, differences[0]);
    }
}

Margins continued_margins(const Margins& stored, int64_t kept, const Margins& more) {
    const auto text = [](const Margins& margins) {
        return margins ? margins_text(margins) : "no frame headers or trailers";
    };
    if (!are_alike(stored, more)) {
        fail("--append: the output has {}, and the source has {}{}", text(stored), text(more),
             text(stored) == text(more) ? " around other axes" : "");
    }
    if (stored && std::ranges::count(stored->front().axes, size_t{0}) == 0) {
        fail("--append: the output's first axis lies within its frames, which have {}",
             text(stored));
    }
    return margins_joined(stored, kept, more);
}

} // namespace

Source concatenated(const Source& first, Source second, size_t axis) {
    return following_frames(first.info.shape[axis], first, std::move(second), axis);
}

Continuation continuation(const Extension& output, int64_t kept, const ArrayInfo& more,
                          const Margins& margins, const Access& access,
                          const Resources& resources) {
    const Source stored = output.stored();
    Continuation next{.kept = kept, .info = stored.info, .access = moved_along(access, 0, kept)};
    next.info.shape[0] = kept + more.shape[0];
    next.info.growing_axis = more.growing_axis;
    next.info.open_ended = more.open_ended;
    next.margins = continued_margins(output.margins(), kept, margins);
    next.output = output.grow(next.info, kept, next.margins);

    // A stream is read a few rows at a time, so the frames that are read again are decoded first.
    const Target& target = next.output.target;
    Box again = whole(stored.info.shape);
    again.origin[0] = first_remade(target, kept, 0);
    if (target.levels.size() > 1) {
        again.origin[0] =
            std::min(again.origin[0], first_remade(target, kept, 1) * target.pyramid.factors[0][0]);
    }
    again.shape[0] = kept - again.origin[0];
    Source last = cropped(stored, again);
    std::function<void()> decode = [] {};
    if (last.info.bytes() > 0) {
        const Staging staging = plan_staging(last, c_order(stored.info.rank()), resources);
        last = staged_source(last.info, staging);
        decode = staging.get;
        next.access.shared_bytes += staging.held_bytes;
        next.access.setup_memory = std::max(access.setup_memory, staging.peak_memory);
    }
    next.access.reader_bytes += last.access.reader_bytes;
    next.join = [=, info = next.info](Source frames) {
        decode();
        Source all = following_frames(kept, last, std::move(frames), 0);
        all.info = info;
        return all;
    };
    return next;
}

std::shared_ptr<const Extension> open_extension(const ConvertRequest& request) {
    refuse_with_append(request);
    const std::string& name = request.destination;
    if (!is_present(name)) {
        return nullptr;
    }
    if (const Path partial = partial_name(name);
        is_present(partial) && !is_empty(partial) &&
        !(is_directory(partial) && read_job(*directory_store(partial)).contains("appends"))) {
        fail("{} is in the way; move or remove it first", partial.string());
    }
    return concerning("--append", [&] {
        std::shared_ptr<const Extension> output = request.format->extend(name);
        output->require_sound();
        return output;
    });
}

Dataset fitted_frames(Dataset source, const ArrayInfo& output, const std::string& name) {
    if (const ArrayInfo& given = source.description.info;
        given.rank() + 1 == output.rank() && !given.growing_axis) {
        source = as_one_frame(source, output.axes[0]);
    }
    const auto order = order_like(source.description.info, output);
    if (order) {
        source = with_axis_order(std::move(source), *order);
    }
    const ArrayInfo& info = source.description.info;
    if (order && info.growing_axis.value_or(0) != 0) {
        fail("--append: {} grows along its first axis, {}, and the stream along {}", name,
             output.axes[0].name, info.axes[*info.growing_axis].name);
    }
    if (!order || info.type != output.type ||
        !std::equal(info.shape.begin() + 1, info.shape.end(), output.shape.begin() + 1)) {
        fail("--append: {} holds frames of {}, and the source has {}", name, frames_text(output),
             frames_text(info));
    }
    require_same_calibration(info, output, name);
    return source;
}

std::string unused_layout_notice(const ConvertRequest& request) {
    try {
        refuse_options(request.output, "--append");
        return "";
    } catch (const Error&) {
        return fmt::format("--append keeps the chunks, codec and levels that {} has",
                           request.destination);
    }
}

void share_files(const Path& original, const Path& copy) {
    for (const auto& entry : std::filesystem::recursive_directory_iterator(original)) {
        const Path path = copy / entry.path().lexically_relative(original);
        std::error_code no_links;
        if (entry.is_symlink() && entry.is_directory()) {
            fail("--append: {} is a link to a folder, which would be written through",
                 entry.path().string());
        } else if (entry.is_directory()) {
            create_directory(path, entry.path());
        } else if (create_hard_link(entry.path(), path, no_links); no_links) {
            copy_file(entry.path(), path);
            File::open(path).sync();
        }
    }
    permissions(copy, status(original).permissions());
}

} // namespace dicer
