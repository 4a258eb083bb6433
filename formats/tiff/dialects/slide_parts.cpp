#include "formats/tiff/dialects/slide_parts.h"

#include "formats/tiff/dialects/dialects.h"
#include "formats/tiff/tiff_levels.h"

#include <algorithm>
#include <cmath>

namespace dicer::tiff {

std::vector<SlidePart> slide_parts(Slide slide,
                                   const std::function<TiffStack(const TiffPage&)>& stack_of) {
    TiffStack& main = slide.main;
    if (main.levels.empty()) {
        main.levels = levels_among(slide.reduced, main);
    }
    std::vector<SlidePart> parts(1);
    std::vector<TiffPage> copies;
    for (const TiffLevel& level : main.levels) {
        TiffStack stack = main;
        take_level(stack, level);
        stack.text = stack_of(level.pages[0]).text;
        parts.push_back({.entry = {.role = Role::level}, .stack = std::move(stack)});
        std::ranges::copy(level.pages, std::back_inserter(copies));
    }
    const auto thumbnail = std::ranges::find_if(slide.thumbnails, [&](const TiffPage& page) {
        return has_proportions_of(page.format.width, page.format.height, main.pages[0].format);
    });
    if (thumbnail != slide.thumbnails.end()) {
        parts.push_back({.entry = {.name = "thumbnail", .role = Role::thumbnail},
                         .stack = stack_of(*thumbnail)});
        copies.push_back(*thumbnail);
    }
    for (const auto& [name, page] : slide.photos) {
        parts.push_back(
            {.entry = {.name = name, .role = Role::slide_photo}, .stack = stack_of(page)});
    }
    for (SlidePart& part : parts) {
        part.stack.dialect = main.dialect;
    }
    main.copies = std::move(copies);
    main.keeps_page_tags = true;
    parts[0].stack = std::move(main);
    return parts;
}

void stack_focal_planes(TiffStack& stack, const std::vector<double>& micrometers) {
    if (stack.pages.size() < 2) {
        return;
    }
    stack.shape = {std::ssize(stack.pages)};
    stack.axes = {{.name = "z"}};
    const double step = micrometers.at(1) - micrometers.at(0);
    for (size_t n = 2; n < micrometers.size(); ++n) {
        if (std::abs(micrometers[n] - micrometers[n - 1] - step) > std::abs(step) / 100) {
            return;
        }
    }
    calibrate_computed(stack.axes[0], std::abs(step), "um");
}

} // namespace dicer::tiff
