#include "core/pipeline/fetching_ahead.h"

#include "core/pipeline/schedule.h"
#include "core/system/lookahead.h"

#include <algorithm>
#include <atomic>
#include <memory>

namespace dicer {
namespace {

// In the order in which `Schedule` hands them out.
void visit_pieces(const Work& work, Sink& sink, const Box& region,
                  const std::function<void(const Box&)>& visit) {
    const Sweep& sweep = work.sweep;
    const auto walk = [&](const Box& box, const Shape& tile) {
        return Tiling(box, tile, sweep.walk, box.origin);
    };
    const auto visit_group = [&](const Box& group) {
        for (const Box& block : walk(group, sweep.block)) {
            for (const Box& piece : pieces_of(work, block)) {
                visit(piece);
            }
        }
    };
    for (const Box& task : walk(region, sweep.task)) {
        for (const Box& group : is_wanted(work, sink, task) ? walk(task, sweep.group) : Tiling()) {
            if (is_wanted(work, sink, group)) {
                visit_group(group);
            }
        }
    }
}

} // namespace

Source with_scout(Source source, MakeScout scout) {
    source.scout = std::move(scout);
    source.access.is_remote = source.scout != nullptr;
    if (source.access.is_remote && source.access.seek_bytes > 0) {
        source.access.seek_bytes = std::max(source.access.seek_bytes, joined_gap_bytes);
    }
    return source;
}

Source fetching_ahead(const Work& work, Sink& sink, const Box& region, int64_t spare_memory) {
    Source source = work.source;
    if (!source.scout) {
        return source;
    }
    const auto walk = [&sweep = work.sweep, &target = work.target, &sink, region,
                       inner = work.source](Wishes& wishes) {
        const Scout scout = inner.scout();
        visit_pieces({sweep, target, inner}, sink, region, [&](const Box& piece) {
            wishes.turn(element_count(piece.shape), [&] { scout(piece, wishes); });
        });
    };
    source.open = [open = work.source.open, ahead = std::make_shared<Lookahead>(walk, spare_memory),
                   taken = std::make_shared<std::atomic<int64_t>>(0)](ElementKernels& kernels) {
        return make_reader([ahead, taken, reader = open(kernels)](const Box& box, const View& out) {
            const int64_t length = element_count(box.shape);
            ahead->in_turn(taken->fetch_add(length), length, [&] { reader->read(box, out); });
        });
    };
    return source;
}

} // namespace dicer
