#include "core/job/split.h"

#include "core/array/axis_syntax.h"
#include "core/pipeline/adaptors.h"
#include "core/pipeline/stack_source.h"
#include "core/verify/plain_recipe.h"

#include <algorithm>
#include <numeric>

namespace dicer {
namespace {

constexpr int64_t most_outputs_at_once = 16;

Box without_first(const Box& box) {
    return {{box.origin.begin() + 1, box.origin.end()}, {box.shape.begin() + 1, box.shape.end()}};
}

Source one_after_another(const std::vector<Source>& each) {
    Stack stack{each[0].info, 1, c_order(each[0].info.rank())};
    stack.info.shape.insert(stack.info.shape.begin(), std::ssize(each));
    stack.info.axes.insert(stack.info.axes.begin(), Axis{});
    return stacked(stack, each[0].access, [each](int64_t n) { return each[n]; });
}

class SplitSink : public Sink {
public:
    explicit SplitSink(std::vector<Sink*> sinks) : sinks_(std::move(sinks)) {}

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

    void draft(const ChunkId& id, ConstBytes encoded) override {
        sinks_[id.box.origin[0]]->draft({id.level, id.field, without_first(id.box)}, encoded);
    }
    int64_t show(int64_t frames) override {
        int64_t shown = frames;
        for (Sink* sink : sinks_) {
            shown = std::min(shown, sink->show(frames));
        }
        return shown;
    }

    std::optional<Source> reopen_cut(const Shape& shape) override {
        std::vector<Source> each;
        for (Sink* sink : sinks_) {
            std::optional<Source> own = sink->reopen_cut({shape.begin() + 1, shape.end()});
            if (!own) {
                return std::nullopt;
            }
            each.push_back(std::move(*own));
        }
        return one_after_another(each);
    }

    void finish_level(size_t level, const ArrayInfo& info) override {
        for (size_t n = 0; n < sinks_.size(); ++n) {
            sinks_[n]->finish_level(level, one_index_of(info, 0, static_cast<int64_t>(n)));
        }
    }

    Source reopen(size_t level) override {
        std::vector<Source> levels;
        for (Sink* sink : sinks_) {
            levels.push_back(sink->reopen(level));
        }
        return one_after_another(levels);
    }

private:
    std::vector<Sink*> sinks_;
};

} // namespace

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

PlainArray one_index_of(const PlainArray& array, int64_t index) {
    std::vector<Range> ranges = whole_ranges(array.info.shape);
    ranges[0] = {.start = index, .count = 1};
    std::vector<std::optional<size_t>> others;
    for (size_t d = 1; d < ranges.size(); ++d) {
        others.emplace_back(d);
    }
    PlainArray one = plain_rearranged(plain_selected(array, ranges), others);
    one.info = one_index_of(array.info, 0, index);
    return one;
}

int64_t outputs_per_pass(const ArrayInfo& info, const Access& access, bool resumes) {
    // A stream's frames come one after another, and all its other axes at once.
    if (info.growing_axis) {
        return info.growing_axis == 0 ? 1 : info.shape[0];
    }
    const bool is_outermost = access.order[0] == 0 && access.block[0] == 1;
    if (is_outermost || resumes) {
        return 1;
    }
    return std::min(info.shape[0],
                    std::clamp(access.block[0], most_outputs_at_once, 4 * most_outputs_at_once));
}

ArrayInfo part_of(ArrayInfo info, int64_t first, int64_t count) {
    info.shape[0] = count;
    if (axis_role(info.axes[0]) == 'c') {
        Shape indices(static_cast<size_t>(count));
        std::iota(indices.begin(), indices.end(), first);
        pick_channels(info, indices);
    }
    if (info.growing_axis == 0) { // whether the frame came whole is asked afterwards
        info.growing_axis.reset();
        info.open_ended = false;
    }
    return info;
}

Source part_of(const Source& source, int64_t first, int64_t count) {
    Box box = whole(source.info.shape);
    box.origin[0] = first;
    box.shape[0] = count;
    Source part = cropped(source, box);
    part.info = part_of(source.info, first, count);
    return part;
}

Output joint_output(Output each, int64_t count) {
    for (Grid& grid : each.target.levels) {
        grid.chunk.insert(grid.chunk.begin(), 1);
        if (!grid.shard.empty()) {
            grid.shard.insert(grid.shard.begin(), 1);
        }
        std::ranges::for_each(grid.order, [](size_t& d) { ++d; });
        grid.order.insert(grid.order.begin(), 0);
    }
    for (Shape& factors : each.target.pyramid.factors) {
        factors.insert(factors.begin(), 1);
    }
    each.file_count = [in_one = each.file_count](const Shape& shape) {
        return shape[0] * in_one({shape.begin() + 1, shape.end()});
    };
    each.held_bytes += count * (each.held_bytes / 8 + 64 * KiB);
    each.create = nullptr;
    return each;
}

std::unique_ptr<Sink> joint_sink(std::vector<Sink*> sinks) {
    return std::make_unique<SplitSink>(std::move(sinks));
}

} // namespace dicer
