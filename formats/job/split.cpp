#include "formats/job/split.h"

#include "core/array/axis_syntax.h"
#include "core/array/text.h"
#include "core/pipeline/adaptors.h"
#include "core/pipeline/digest.h"
#include "core/pipeline/stack_source.h"
#include "core/verify/plain_recipe.h"
#include "formats/job/remote_publication.h"
#include "formats/job/writing.h"
#include "formats/series/listing.h"

#include <algorithm>
#include <numeric>

namespace dicer {
namespace {

constexpr int64_t most_outputs_at_once = 16;

ArrayInfo one_index_of(ArrayInfo info, size_t axis, int64_t index) {
    if (axis_role(info.axes[axis]) == 'c') {
        pick_channels(info, {index});
    }
    info.shape.erase(info.shape.begin() + axis);
    info.axes.erase(info.axes.begin() + axis);
    if (info.growing_axis == axis) {
        info.growing_axis.reset();
        info.open_ended = false;
    } else if (info.growing_axis > axis) {
        --*info.growing_axis;
    }
    return info;
}

// One output of the batch, as if it were converted alone.
Step step_at(const Conversion& job, const Step& all, int64_t index) {
    Step step{.dataset = {.finish_stream = all.dataset.finish_stream}, .request = all.request};
    step.request.info = one_index_of(all.source.info, 0, index);
    step.request.access = without_axis(all.source.access, 0);
    step.output = job.format->prepare(step.request);
    step.dataset.plain = [&all, index] {
        std::vector<Range> ranges = parse_selection("", all.source.info);
        ranges[0] = {index, 1, 1};
        std::vector<std::optional<size_t>> others;
        for (size_t d = 1; d < ranges.size(); ++d) {
            others.emplace_back(d);
        }
        PlainArray array = plain_rearranged(plain_selected(all.dataset.plain(), ranges), others);
        array.info = one_index_of(all.source.info, 0, index);
        return array;
    };
    return step;
}

// A stream's frames come one after another, and all its other axes at once.
int64_t batch_size(const Conversion& job, const Source& source) {
    const ArrayInfo& info = source.info;
    if (info.growing_axis) {
        return info.growing_axis == 0 ? 1 : info.shape[0];
    }
    const bool is_outermost = source.access.order[0] == 0 && source.access.block[0] == 1;
    const bool goes_alone = is_outermost || job.request.policy.resume;
    return goes_alone
               ? 1
               : std::min(info.shape[0],
                          std::max(most_outputs_at_once,
                                   std::min(source.access.block[0], 4 * most_outputs_at_once)));
}

Box without_first(const Box& box) {
    return {{box.origin.begin() + 1, box.origin.end()}, {box.shape.begin() + 1, box.shape.end()}};
}

class SplitSink : public Sink {
public:
    explicit SplitSink(const std::vector<std::unique_ptr<Sink>>& sinks) : sinks_(sinks) {}

    Write place(const ChunkId& id, ConstBytes encoded) override {
        return sinks_[id.box.origin[0]]->place({id.level, id.field, without_first(id.box)},
                                               encoded);
    }

    // Outputs that resume are written one at a time.
    bool is_selective() const override { return sinks_[0]->is_selective(); }
    void survey(size_t level, const Box& box, int threads) override {
        sinks_[0]->survey(level, without_first(box), threads);
    }
    bool wants(size_t level, const Box& box) override {
        return sinks_[0]->wants(level, without_first(box));
    }

    void finish_level(size_t level, const ArrayInfo& info) override {
        for (size_t n = 0; n < sinks_.size(); ++n) {
            sinks_[n]->finish_level(level, one_index_of(info, 0, static_cast<int64_t>(n)));
        }
    }

    Source reopen(size_t level) override {
        std::vector<Source> levels;
        for (const auto& sink : sinks_) {
            levels.push_back(sink->reopen(level));
        }
        Stack stack{levels[0].info, 1, c_order(levels[0].info.rank())};
        stack.info.shape.insert(stack.info.shape.begin(), std::ssize(levels));
        stack.info.axes.insert(stack.info.axes.begin(), Axis{});
        return stacked(stack, levels[0].access, [levels](int64_t n) { return levels[n]; });
    }

private:
    const std::vector<std::unique_ptr<Sink>>& sinks_;
};

class SplitRun {
public:
    SplitRun(const Conversion& job, const Observer& observer)
        : job_(job), all_(job.steps[0]), observer_(observer), identity_(job_identity(job)) {}

    ConvertResult run() {
        const Source& source = all_.source;
        for (int64_t first = 0; first < current_shape(source)[0];
             first += batch_size(job_, source)) {
            run_batch(first);
        }
        if (source.info.growing_axis == 0) {
            result_.stream_problem = stream_problem(all_, current_shape(source)[0]);
        }
        return result_;
    }

private:
    std::string name_at(int64_t index) const {
        return split_name(job_.request.destination, job_.request.split, index);
    }

    void run_batch(int64_t first) {
        const Source source = split_batch(job_, all_.source, first);
        std::vector<Step> steps;
        std::vector<std::unique_ptr<Publication>> publications;
        for (int64_t index = first; index < first + source.info.shape[0]; ++index) {
            steps.push_back(step_at(job_, all_, index));
            if (is_done(job_, name_at(index), {&steps.back(), 1})) {
                return;
            }
            if (!is_url(name_at(index))) {
                create_directories(folder_of(name_at(index)));
            }
            check_destination(name_at(index), *job_.format, job_.request.policy,
                              {all_.dataset.description});
            publications.push_back(begin_publication(job_, name_at(index), identity_, observer_));
        }
        keeping_progress(publications, [&] { write_batch(source, first, steps, publications); });
    }

    void write_batch(Source source, int64_t first, const std::vector<Step>& steps,
                     const std::vector<std::unique_ptr<Publication>>& publications) {
        const auto growing = source.info.growing_axis;
        const auto digests = all_.source.info.growing_axis ? attach_digest(source, 0) : nullptr;
        std::vector<std::unique_ptr<Sink>> sinks;
        for (size_t n = 0; n < steps.size(); ++n) {
            sinks.push_back(steps[n].output.create(publications[n]->site()));
        }
        SplitSink sink(sinks);
        Access access = source.access;
        access.shared_bytes = all_.plan.passes[0].sweep.goal.access.shared_bytes;
        Resources resources = job_.resources;
        resources.memory = all_.plan.peak_memory;
        observer_.on_phase("converting");
        const RunResult run =
            run_plan(make_plan(source.info, access, all_.plan.target, resources, all_.plan.device),
                     source, sink, resources.spill_folder, observer_.progress);
        if (first >= current_shape(all_.source)[0]) {
            return; // the stream has ended before or within this frame
        }
        add_run(result_, run);
        if (growing) {
            result_.stream_problem = stream_problem(all_, run.info.shape[*growing]);
        }
        for (size_t n = 0; n < steps.size(); ++n) {
            const ArrayInfo info = one_index_of(run.info, 0, static_cast<int64_t>(n));
            const auto digest = digests ? std::optional(digests()[n]) : std::nullopt;
            sinks[n]->finish(info, digest);
            sinks[n].reset();
            if (job_.request.verify) {
                publications[n]->keep();
                verify_step(job_, steps[n], publications[n]->site().path, info, digest, observer_,
                            result_);
            }
            result_.outputs.push_back(name_at(first + static_cast<int64_t>(n)));
            publish_if_sound(*publications[n], result_.outputs.back(), result_);
        }
    }

    const Conversion& job_;
    const Step& all_;
    const Observer& observer_;
    Json identity_;
    ConvertResult result_;
};

} // namespace

std::string split_name(const std::string& pattern, const std::string& axis, int64_t index) {
    const NamePattern parsed = parse_name_pattern(pattern);
    if (parsed.axes.empty() || std::ranges::any_of(parsed.axes, [&](const std::string& name) {
            return lower_case(name) != lower_case(axis);
        })) {
        fail("--split {0}: the output's name must hold {{{0}}}, as in out_{{{0}}}.zarr", axis);
    }
    std::string name = parsed.literals[0];
    for (size_t n = 0; n < parsed.axes.size(); ++n) {
        name += fmt::format("{:0{}}", index, std::max<size_t>(1, parsed.widths[n])) +
                parsed.literals[n + 1];
    }
    return name;
}

AxisOrder split_order(const ArrayInfo& info, const std::string& axis,
                      const std::function<AxisOrder(const ArrayInfo&)>& order_of) {
    const size_t first = concerning("--split", [&] { return axis_named(info.axes, axis); });
    if (info.rank() == 1 || info.shape[first] == 0) {
        fail("--split {}: the array of shape {} has nothing to split", axis, to_text(info.shape));
    }
    AxisOrder order{first};
    for (const size_t d : order_of(one_index_of(info, first, 0))) {
        order.push_back(d < first ? d : d + 1);
    }
    return order;
}

Output split_output(const Conversion& job, const Step& step) {
    split_name(job.request.destination, job.request.split, 0);
    Output output = step_at(job, step, 0).output;
    for (Grid& grid : output.target.levels) {
        grid.chunk.insert(grid.chunk.begin(), 1);
        grid.shard.insert(grid.shard.begin(), grid.shard.empty() ? 0 : 1, 1);
        std::ranges::for_each(grid.order, [](size_t& d) { ++d; });
        grid.order.insert(grid.order.begin(), 0);
    }
    for (Shape& factors : output.target.pyramid.factors) {
        factors.insert(factors.begin(), 1);
    }
    output.file_count = [each = output.file_count](const Shape& shape) {
        return shape[0] * each({shape.begin() + 1, shape.end()});
    };
    output.can_grow = output.can_grow || step.source.info.growing_axis == 0;
    output.held_bytes += batch_size(job, step.source) * (output.held_bytes / 8 + 64 * KiB);
    output.create = nullptr;
    return output;
}

Source split_batch(const Conversion& job, const Source& source, int64_t first) {
    Box box = whole(source.info.shape);
    box.origin[0] = first;
    box.shape[0] = std::min(batch_size(job, source), box.shape[0] - first);
    Source batch = cropped(source, box);
    if (axis_role(batch.info.axes[0]) == 'c') {
        Shape indices(static_cast<size_t>(box.shape[0]));
        std::iota(indices.begin(), indices.end(), first);
        pick_channels(batch.info, indices);
    }
    if (source.info.growing_axis == 0) { // whether the frame came whole is asked afterwards
        batch.info.growing_axis.reset();
        batch.info.open_ended = false;
    }
    return batch;
}

void check_split_destinations(const Conversion& job) {
    const Step& step = job.steps[0];
    const bool is_open_ended = step.source.info.open_ended && step.source.info.growing_axis == 0;
    for (int64_t index = 0; index < step.source.info.shape[0]; ++index) {
        const Path name = split_name(job.request.destination, job.request.split, index);
        if (is_present(name) || is_present(partial_name(name))) {
            check_destination(name, *job.format, job.request.policy, {step.dataset.description});
        } else if (is_open_ended) {
            break;
        }
    }
}

ConvertResult run_split(const Conversion& job, const Observer& observer) {
    return SplitRun(job, observer).run();
}

} // namespace dicer
