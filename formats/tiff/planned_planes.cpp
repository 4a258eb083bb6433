#include "formats/tiff/planned_planes.h"

#include "core/array/layout.h"
#include "core/dataset/early_stop.h"
#include "core/store/files.h"

#include <algorithm>

namespace dicer::tiff {
namespace {

// The least extents that hold every plane.
Shape extents_holding(const std::map<int64_t, TiffPage>& planes, const Shape& planned) {
    const Shape strides = packed_strides(planned, 1);
    Shape reached(planned.size(), 1);
    for (const auto& [number, page] : planes) {
        for (size_t d = 0; d < planned.size(); ++d) {
            reached[d] = std::max(reached[d], number / strides[d] % planned[d] + 1);
        }
    }
    return reached;
}

// A few planes must not stand for a list of millions.
void check_density(const TiffStack& stack, const PlaneCounts& counts) {
    constexpr int64_t most_per_plane = 64;
    constexpr int64_t always_allowed = 4096;
    if (counts.read > always_allowed + most_per_plane * counts.found) {
        damaged("{} has only {} of {} planes, too scattered to be stacked; --array pages reads the "
                "pages as they are",
                stack.files[0].string(), counts.found, counts.planned);
    }
}

} // namespace

int64_t planned_count(const Plan& plan) {
    int64_t count = 1;
    for (const PlannedAxis& each : plan) {
        count = checked_product(count, each.extent);
        if (count > max_planes) {
            fail("its header describes more than the limit of {} planes", max_planes);
        }
    }
    return count;
}

void place_run(TiffStack& stack, const Plan& plan, const std::map<int64_t, TiffPage>& planes) {
    Shape planned;
    stack.axes.clear();
    for (const PlannedAxis& each : plan) {
        if (each.extent > 1) {
            planned.push_back(each.extent);
            stack.axes.push_back(each.axis);
        }
    }
    stack.shape = extents_holding(planes, planned);
    const PlaneCounts counts{.found = std::ssize(planes),
                             .planned = element_count(planned),
                             .read = element_count(stack.shape)};
    if (counts.found < counts.planned) {
        check_density(stack, counts);
        tolerate(early_stop(stack.files[0], counts), stack.lenient, stack);
    }
    TiffPage absent = planes.begin()->second;
    absent.is_absent = true;
    stack.pages.assign(counts.read, absent);
    const Shape strides = packed_strides(planned, 1);
    for (const auto& [number, page] : planes) {
        int64_t place = 0;
        for (size_t d = 0; d < planned.size(); ++d) {
            place = place * stack.shape[d] + number / strides[d] % planned[d];
        }
        stack.pages[place] = page;
    }
    const auto c = axis_with_role(stack.axes, 'c');
    for (std::vector<std::string>* each : {&stack.channels, &stack.colours}) {
        if (c && std::ssize(*each) == planned[*c]) {
            each->resize(stack.shape[*c]);
        }
    }
}

void place_in_order(TiffStack& stack, const Plan& plan) {
    std::map<int64_t, TiffPage> planes;
    for (int64_t n = 0; n < std::ssize(stack.pages); ++n) {
        planes.emplace_hint(planes.end(), n, stack.pages[n]);
    }
    place_run(stack, plan, planes);
}

void add_implied_planes(TiffStack& stack, int64_t count) {
    TiffPage page = stack.pages[0];
    const int64_t bytes = page_bytes(page.format);
    const auto directory = static_cast<int64_t>(page.directory);
    const int64_t end =
        directory > page.raw_offset ? directory : open_input_file(stack.files[0]).size();
    const int64_t present = std::min(count, (end - page.raw_offset) / bytes);
    page.is_implied = true;
    for (int64_t n = 1; n < present; ++n) {
        page.raw_offset += bytes;
        stack.pages.push_back(page);
    }
}

} // namespace dicer::tiff
