#include "formats/tiff/tiff_levels.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <memory>

namespace dicer::tiff {
namespace {

std::vector<TiffPage> sub_directory_levels(const TiffStack& stack) {
    const TiffPage& first = stack.pages[0];
    if (!first.has_sub_directories) {
        return {};
    }
    TiffFile file(stack.files[first.file], first.directory);
    return read_page_levels(file, first);
}

// Sides are rounded, so a whole factor is meant wherever one comes close.
double reduction(int64_t before, int64_t after) {
    const double ratio = static_cast<double>(before) / static_cast<double>(after);
    const double whole_factor = std::round(ratio);
    const double miss = static_cast<double>(before) / whole_factor - static_cast<double>(after);
    return std::abs(miss) <= 1 ? whole_factor : ratio;
}

} // namespace

bool has_proportions_of(int64_t width, int64_t height, const PixelFormat& full) {
    const double skew = std::abs(static_cast<double>(width) * static_cast<double>(full.height) -
                                 static_cast<double>(height) * static_cast<double>(full.width));
    return width <= full.width && height <= full.height &&
           skew <= static_cast<double>(full.width + full.height);
}

std::vector<TiffLevel> levels_among(const std::vector<TiffPage>& pages, const TiffStack& stack) {
    const PixelFormat& full = stack.pages[0].format;
    std::map<PixelFormat, TiffLevel, std::greater<>> by_size;
    for (const TiffPage& page : pages) {
        PixelFormat enlarged = page.format;
        enlarged.width = full.width;
        enlarged.height = full.height;
        if (enlarged == full && page.format != full &&
            has_proportions_of(page.format.width, page.format.height, full)) {
            by_size[page.format].pages.push_back(page);
        }
    }
    std::vector<TiffLevel> levels;
    for (const auto& [format, level] : by_size) {
        if (level.pages.size() == stack.pages.size()) {
            levels.push_back(level);
        }
    }
    return levels;
}

std::vector<PixelFormat> level_formats(const TiffStack& stack) {
    std::vector<PixelFormat> formats;
    for (const TiffPage& page : sub_directory_levels(stack)) {
        formats.push_back(page.format);
    }
    if (formats.empty()) {
        for (const TiffLevel& level : stack.levels) {
            formats.push_back(level.pages[0].format);
        }
    }
    return formats;
}

void take_level(TiffStack& stack, TiffLevel level) {
    const PixelFormat full = stack.pages[0].format;
    const PixelFormat small = level.pages[0].format;
    if (stack.y.scale) {
        *stack.y.scale *= level.factor.value_or(reduction(full.height, small.height));
    }
    if (stack.x.scale) {
        *stack.x.scale *= level.factor.value_or(reduction(full.width, small.width));
    }
    stack.pages = std::move(level.pages);
    stack.levels.clear();
}

void descend_to_level(TiffStack& stack, size_t level) {
    if (sub_directory_levels(stack).empty()) {
        take_level(stack, stack.levels.at(level - 1));
        return;
    }
    TiffLevel below;
    std::unique_ptr<TiffFile> file;
    for (const TiffPage& page : stack.pages) {
        if (!file || file->name() != stack.files[page.file]) {
            file = std::make_unique<TiffFile>(stack.files[page.file], page.directory);
        }
        const std::vector<TiffPage> levels = read_page_levels(*file, page);
        if (level > levels.size()) {
            damaged("{}: not every plane has a level {}", file->name(), level);
        }
        below.pages.emplace_back(levels[level - 1]).is_absent = page.is_absent;
    }
    take_level(stack, std::move(below));
}

} // namespace dicer::tiff
