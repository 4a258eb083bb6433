#include "formats/zarr/contrast.h"

#include "core/kernels/element_kernels.h"
#include "core/pipeline/adaptors.h"

#include <algorithm>

namespace dicer {

std::vector<Contrast> channel_contrasts(const Source& level) {
    const ArrayInfo& info = level.info;
    const auto channel_axis = axis_with_role(info.axes, 'c');
    Shape limit = info.shape;
    if (channel_axis) {
        limit[*channel_axis] = 1;
    }
    Box sample = whole(grown(Shape(info.rank(), 1), clamp_to(level.access.block, limit),
                             c_order(info.rank()), 256 * KiB));
    for (size_t d = 0; d < info.rank(); ++d) {
        sample.origin[d] = (info.shape[d] - sample.shape[d]) / 2;
    }
    ElementKernels kernels;
    const auto reader = cast_to(level, {Kind::real, sizeof(double)}, true).open(kernels);
    std::vector<Contrast> contrasts(static_cast<size_t>(channel_count(info)));
    for (size_t c = 0; c < contrasts.size() && info.bytes() > 0; ++c) {
        if (channel_axis) {
            sample.origin[*channel_axis] = static_cast<int64_t>(c);
        }
        std::vector<double> values(static_cast<size_t>(element_count(sample.shape)));
        reader->read(sample, {std::as_writable_bytes(std::span(values)).data(),
                              packed_strides(sample.shape, sizeof(double))});
        std::erase_if(values, [](double value) { return !std::isfinite(value); });
        if (!values.empty()) {
            const auto [low, high] = std::ranges::minmax(values);
            contrasts[c] = {low, high > low ? high : low + 1};
        }
    }
    return contrasts;
}

} // namespace dicer
