#include "formats/czi/czi_images.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <map>
#include <set>
#include <tuple>

namespace dicer::czi {
namespace {

constexpr size_t max_images = 65536;

// How many pixels of the canvas a stored one spans.
double coarseness(const Outline& outline, Dimension d) {
    return static_cast<double>(outline.size.at(d)) / outline.stored.at(d);
}

// Along the longer side, where rounding matters least.
double coarseness(const Outline& outline) {
    return coarseness(outline, outline.stored[column] >= outline.stored[row] ? column : row);
}

// Whether it was made smaller alike along both sides.
bool has_proportions_of_level(const Outline& outline) {
    const double factor = coarseness(outline);
    const auto fits = [&](Dimension d) {
        return std::abs(outline.size.at(d) / factor - outline.stored.at(d)) <= 2;
    };
    return factor > 1 && fits(row) && fits(column);
}

Coordinates plane_of(const Subblock& subblock) {
    Coordinates plane = subblock.start;
    plane[mosaic_tile] = plane[row] = plane[column] = 0;
    return plane;
}

// Fast Airyscan and PALM data are resampled too, and early writers do not mark a pyramid. So an
// unmarked subblock is of a pyramid only if its plane is there in full as well.
std::vector<bool> pyramid_members(const Directory& directory) {
    std::map<Coordinates, bool> is_there_in_full;
    for (const Subblock& subblock : directory.subblocks) {
        if (const Outline& outline = directory.outline_of(subblock);
            !outline.is_marked_as_level && has_proportions_of_level(outline)) {
            is_there_in_full[plane_of(subblock)] = false;
        }
    }
    for (const Subblock& subblock : directory.subblocks) {
        if (const auto plane = is_there_in_full.find(plane_of(subblock));
            plane != is_there_in_full.end() && !directory.outline_of(subblock).is_resampled()) {
            plane->second = true;
        }
    }
    std::vector<bool> members;
    members.reserve(directory.subblocks.size());
    for (const Subblock& subblock : directory.subblocks) {
        const Outline& outline = directory.outline_of(subblock);
        const bool is_reduced = coarseness(outline, row) * coarseness(outline, column) > 1;
        members.push_back(outline.is_marked_as_level ? is_reduced
                                                     : has_proportions_of_level(outline) &&
                                                           is_there_in_full.at(plane_of(subblock)));
    }
    return members;
}

// The scene, block and view, the resampling of y and x, and the pixel type.
using ImageKey = std::tuple<int32_t, int32_t, int32_t, int64_t, int64_t, int32_t>;

ImageKey key_of(const Subblock& subblock, const Outline& outline, bool is_of_pyramid) {
    // 0 for none, so that those images come first.
    const auto resampling = [&](Dimension d) -> int64_t {
        return is_of_pyramid || outline.size.at(d) == outline.stored.at(d)
                   ? 0
                   : 1 + std::llround(1000 * coarseness(outline, d));
    };
    return {subblock.start[scene], subblock.start[acquisition_block],
            subblock.start[view],  resampling(row),
            resampling(column),    outline.pixel_type};
}

class BoundsBuilder {
public:
    BoundsBuilder() {
        first_.fill(std::numeric_limits<int64_t>::max());
        end_.fill(std::numeric_limits<int64_t>::min());
    }

    void add(size_t d, int64_t first, int64_t extent) {
        first_.at(d) = std::min(first_.at(d), first);
        end_.at(d) = std::max(end_.at(d), first + extent);
    }

    void add_channel(int64_t number) {
        constexpr size_t max_channels = 65536;
        channels_.insert(static_cast<int32_t>(number));
        if (channels_.size() > max_channels || number > std::numeric_limits<int32_t>::max()) {
            fail("it has more channels than the limit of {}", max_channels);
        }
    }

    Bounds result() const {
        Bounds bounds{.first = first_, .channels = {channels_.begin(), channels_.end()}};
        std::ranges::transform(end_, first_, bounds.extent.begin(), std::minus{});
        bounds.extent[channel] = std::ssize(channels_);
        return bounds;
    }

private:
    decltype(Bounds::first) first_{};
    decltype(Bounds::first) end_{};
    std::set<int32_t> channels_;
};

Bounds bounds_of(const Directory& directory, const std::vector<uint32_t>& numbers) {
    BoundsBuilder builder;
    for (const uint32_t n : numbers) {
        const Subblock& subblock = directory.subblocks[n];
        const Coordinates& size = directory.outline_of(subblock).size;
        for (size_t d = 0; d < size.size(); ++d) {
            builder.add(d, subblock.start.at(d), size.at(d));
        }
        for (int64_t c = 0; c < size[channel]; ++c) {
            builder.add_channel(subblock.start[channel] + c);
        }
    }
    return builder.result();
}

// A reduced subblock is a mere copy only of a plane and a place that the image has in full.
void drop_unmatched_reductions(const Directory& directory, Image& image) {
    if (image.reduced.empty()) {
        return;
    }
    const auto plane_at = [&](uint32_t n) {
        Coordinates plane = plane_of(directory.subblocks[n]);
        plane[scene] = 0; // which a pyramid may leave out
        return plane;
    };
    std::set<Coordinates> planes;
    for (const uint32_t n : image.subblocks) {
        planes.insert(plane_at(n));
    }
    std::erase_if(image.reduced, [&](uint32_t n) {
        const Subblock& subblock = directory.subblocks[n];
        const auto misses = [&](Dimension d) {
            const int64_t offset = subblock.start.at(d) - image.bounds.first.at(d);
            return offset >= image.bounds.extent.at(d) ||
                   offset + directory.outline_of(subblock).size.at(d) <= 0;
        };
        return !planes.contains(plane_at(n)) || misses(row) || misses(column);
    });
}

// Empty unless each subblock is reduced by a power of `base`.
std::map<int64_t, std::vector<uint32_t>> by_powers_of(int64_t base, const Directory& directory,
                                                      const std::vector<uint32_t>& numbers) {
    constexpr int32_t least_telling_side = 3;
    std::map<int64_t, std::vector<uint32_t>> levels;
    for (const uint32_t n : numbers) {
        const Outline& outline = directory.outline_of(directory.subblocks[n]);
        const int32_t side = std::max(outline.stored[row], outline.stored[column]);
        if (side < least_telling_side) {
            continue;
        }
        const double power = std::round(std::log(coarseness(outline)) / std::log(base));
        const double factor = std::pow(base, power);
        if (power < 1 || std::abs(coarseness(outline) / factor - 1) > 0.02 + 1.0 / side) {
            return {};
        }
        levels[std::llround(factor)].push_back(n);
    }
    return levels;
}

} // namespace

int64_t Bounds::index_of(const Subblock& subblock, Dimension d) const {
    if (d == channel) {
        return std::ranges::lower_bound(channels, subblock.start[d]) - channels.begin();
    }
    return subblock.start.at(d) - first.at(d);
}

std::vector<Image> images_in(const Directory& directory) {
    const std::vector<bool> is_of_pyramid = pyramid_members(directory);
    const auto key_at = [&](uint32_t n) {
        const Subblock& subblock = directory.subblocks[n];
        return key_of(subblock, directory.outline_of(subblock), is_of_pyramid[n]);
    };
    std::map<ImageKey, Image> by_key;
    for (uint32_t n = 0; n < directory.subblocks.size(); ++n) {
        if (!is_of_pyramid[n]) {
            by_key[key_at(n)].subblocks.push_back(n);
        }
        if (by_key.size() > max_images) {
            fail("it has more scenes than the limit of {}", max_images);
        }
    }
    for (uint32_t n = 0; n < directory.subblocks.size(); ++n) {
        if (!is_of_pyramid[n]) {
            continue;
        }
        if (const auto image = by_key.find(key_at(n)); image != by_key.end()) {
            image->second.reduced.push_back(n);
        } else if (by_key.size() == 1 && directory.subblocks[n].start[scene] == no_scene &&
                   std::get<5>(key_at(n)) == std::get<5>(by_key.begin()->first)) {
            by_key.begin()->second.reduced.push_back(n);
        }
    }
    std::vector<Image> images;
    images.reserve(by_key.size());
    for (auto& keyed : by_key) {
        Image& image = images.emplace_back(std::move(keyed.second));
        std::ranges::stable_sort(image.subblocks, {}, [&](uint32_t n) {
            return directory.subblocks[n].start[mosaic_tile];
        });
        image.bounds = bounds_of(directory, image.subblocks);
        drop_unmatched_reductions(directory, image);
    }
    return images;
}

Bounds common_bounds(const std::vector<Image>& images) {
    BoundsBuilder builder;
    for (const Image& image : images) {
        for (size_t d = 0; d < dimension_letters.size(); ++d) {
            builder.add(d, image.bounds.first.at(d), image.bounds.extent.at(d));
        }
        for (const int32_t number : image.bounds.channels) {
            builder.add_channel(number);
        }
    }
    return builder.result();
}

std::vector<Level> levels_of(const Directory& directory, const Image& image) {
    constexpr int64_t largest_base = 7;
    std::vector<Level> levels{{.subblocks = image.subblocks}};
    for (int64_t base = 2; base <= largest_base && levels.size() == 1; ++base) {
        for (auto& [factor, numbers] : by_powers_of(base, directory, image.reduced)) {
            levels.push_back({.factor = factor, .subblocks = std::move(numbers)});
        }
    }
    return levels;
}

} // namespace dicer::czi
