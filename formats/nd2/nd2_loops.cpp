#include "formats/nd2/nd2_loops.h"

#include "core/array/error.h"
#include "formats/nd2/nd2_records.h"

#include <algorithm>
#include <cmath>
#include <iterator>
#include <utility>

namespace dicer::nd2 {
namespace {

constexpr size_t most_loops = 16;

enum LoopType {
    no_loop = 0,
    time_loop = 1,
    position_loop = 2,
    z_loop = 4,
    spectral_loop = 6,
    custom_loop = 7,
    phases_loop = 8,
    manual_time_loop = 9,
    accurate_z_loop = 10,
};

// Version 2 has a list for each coordinate, where version 3 has one of points.
std::vector<StagePoint> listed_points(const Json& settings) {
    std::vector<StagePoint> points;
    for (const Json* point : tree_items(member(settings, "Points"))) {
        points.push_back({.name = text_at(*point, "dPosName") + text_at(*point, "pPosName"),
                          .x = number_at(*point, "dPosX"),
                          .y = number_at(*point, "dPosY"),
                          .z = number_at(*point, "dPosZ")});
    }
    if (!points.empty()) {
        return points;
    }
    const auto xs = tree_items(member(settings, "dPosX"));
    const auto ys = tree_items(member(settings, "dPosY"));
    const auto zs = tree_items(member(settings, "dPosZ"));
    const auto names = tree_items(member(settings, "pPosName"));
    const auto nth = [](const std::vector<const Json*>& list, size_t n) {
        return n < list.size() && list[n]->is_number() ? list[n]->get<double>() : 0;
    };
    for (size_t n = 0; n < xs.size(); ++n) {
        const bool is_named = n < names.size() && names[n]->is_string();
        points.push_back({.name = is_named ? names[n]->get<std::string>() : "",
                          .x = nth(xs, n),
                          .y = nth(ys, n),
                          .z = nth(zs, n)});
    }
    return points;
}

Loop positions_of(const Json& level, const Json& settings) {
    std::vector<StagePoint> points = listed_points(settings);
    const std::vector<bool> ticks = ticks_of(member(level, "pItemValid"), points.size());
    Loop loop{.kind = Loop::position};
    for (size_t n = 0; n < points.size(); ++n) {
        if (flag_at(settings, "bRelativeXY")) {
            points[n].x += number_at(settings, "dReferenceX");
            points[n].y += number_at(settings, "dReferenceY");
        }
        if (!flag_at(settings, "bUseZ")) {
            points[n].z.reset();
        }
        if (ticks[n]) {
            loop.points.push_back(points[n]);
        }
    }
    loop.count = points.empty() ? count_at(settings, "uiCount") : std::ssize(loop.points);
    return loop;
}

Loop phases_of(const Json& settings) {
    const auto phases = tree_items(member(settings, "pPeriod"));
    const std::vector<bool> ticks = ticks_of(member(settings, "pPeriodValid"), phases.size());
    Loop loop{.kind = Loop::time, .count = 0};
    for (size_t n = 0; n < phases.size(); ++n) {
        if (const int64_t count = count_at(*phases[n], "uiCount"); ticks[n] && count > 0) {
            const double period = number_at(*phases[n], "dPeriod");
            loop.is_uneven = loop.is_uneven || (loop.count > 0 && period != loop.step);
            loop.step = period;
            loop.count += count;
        }
    }
    return loop;
}

Loop depths_of(const Json& settings) {
    constexpr int64_t first_downward_type = 4;
    Loop loop{.kind = Loop::depth,
              .count = count_at(settings, "uiCount"),
              .step = std::abs(number_at(settings, "dZStep")),
              .runs_backwards = count_at(settings, "iType") >= first_downward_type};
    if (loop.step == 0 && loop.count > 1) {
        loop.step = std::abs(number_at(settings, "dZHigh") - number_at(settings, "dZLow")) /
                    static_cast<double>(loop.count - 1);
    }
    return loop;
}

std::optional<Loop> own_loop(const Json& level, const Json& settings) {
    switch (const int64_t type = count_at(level, "eType")) {
    case no_loop:
    case spectral_loop:
        return std::nullopt;
    case time_loop:
    case manual_time_loop:
        return Loop{.kind = Loop::time,
                    .count = count_at(settings, "uiCount"),
                    .step = number_at(settings, "dPeriod")};
    case position_loop:
        return positions_of(level, settings);
    case z_loop:
    case accurate_z_loop:
        return depths_of(settings);
    case phases_loop:
        return phases_of(settings);
    case custom_loop:
        return Loop{.kind = Loop::other, .count = count_at(settings, "uiCount")};
    default:
        fail("its experiment has a loop of type {}, which dicer does not read", type);
    }
}

// A position or a phase may have loops of its own. Frames are numbered by the largest.
std::vector<Loop> inner_loops(const Json& level, const Json& settings) {
    std::vector<const Json*> candidates = tree_items(member(level, "ppNextLevelEx"));
    for (const Json* phase : tree_items(member(settings, "pSubLoops"))) {
        std::ranges::copy(tree_items(member(*phase, "ppNextLevelEx")),
                          std::back_inserter(candidates));
    }
    std::vector<Loop> largest;
    for (const Json* candidate : candidates) {
        std::vector<Loop> loops = read_loops(*candidate);
        if (largest.empty() ||
            element_count(loop_counts(loops)) > element_count(loop_counts(largest))) {
            largest = std::move(loops);
        }
    }
    return largest;
}

} // namespace

Shape loop_counts(const std::vector<Loop>& loops) {
    Shape counts(loops.size());
    std::ranges::transform(loops, counts.begin(), &Loop::count);
    return counts;
}

std::vector<Loop> read_loops(const Json& experiment) {
    const Json& level = unwrapped(experiment);
    const Json& settings = unwrapped(member(level, "uLoopPars"));
    std::vector<Loop> loops = inner_loops(level, settings);
    if (std::optional<Loop> loop = own_loop(level, settings)) {
        // A run that goes on until it is stopped has no count.
        loop->count = std::max<int64_t>(loop->count, 1);
        loops.insert(loops.begin(), std::move(*loop));
    }
    if (loops.size() > most_loops) {
        fail("its experiment is past the limit of {} loops", most_loops);
    }
    return loops;
}

} // namespace dicer::nd2
