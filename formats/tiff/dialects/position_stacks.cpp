#include "formats/tiff/dialects/position_stacks.h"

#include "core/array/layout.h"
#include "formats/tiff/dialects/indexed_planes.h"

#include <algorithm>
#include <string>

namespace dicer::tiff {
namespace {

// The index has it or, where that only counts, each plane.
std::string position_label(const TiffStack& stack, size_t number) {
    const Json& listed = member(stack.axis_values, "position");
    if (number < listed.size() && listed.at(number).is_string()) {
        return listed.at(number);
    }
    const auto page = std::ranges::find(stack.pages, false, &TiffPage::is_absent);
    const Json settings = page == stack.pages.end() ? Json() : page_settings(stack, *page);
    const Json& name = member(settings, "PositionName");
    return name.is_string() ? name.get<std::string>() : "";
}

} // namespace

std::vector<TiffStack> position_stacks(const TiffStack& whole) {
    if (!whole.has_positions) {
        return {};
    }
    TiffStack empty = whole;
    empty.pages = std::vector<TiffPage>();
    const int64_t axis = std::ranges::find(whole.axes, "p", &Axis::name) - whole.axes.begin();
    int64_t count = 1;
    int64_t stride = 1;
    if (axis < std::ssize(whole.axes)) {
        count = whole.shape[axis];
        stride = packed_strides(whole.shape, 1)[axis];
        empty.axes.erase(empty.axes.begin() + axis);
        empty.shape.erase(empty.shape.begin() + axis);
    }
    std::vector<TiffStack> stacks(static_cast<size_t>(count), empty);
    for (int64_t n = 0; n < std::ssize(whole.pages); ++n) {
        stacks[n / stride % count].pages.push_back(whole.pages[n]);
    }
    for (size_t n = 0; n < stacks.size(); ++n) {
        stacks[n].name = position_label(stacks[n], n);
    }
    return stacks;
}

} // namespace dicer::tiff
