#include "core/kernels/box_copier.h"

#include "core/kernels/scatter_kernel.h"
#include "core/kernels/shuffle.h"
#include "core/layout/tiling.h"

#include <algorithm>
#include <cstring>

namespace dicer {
namespace {

// This bounds one thread's tables to about a MiB.
constexpr size_t max_compiled = 4;

} // namespace

const Scatter& BoxCopier::scatter_for(const Shape& shape, const Shape& source,
                                      const Shape& target) {
    const auto found = std::ranges::find_if(recent_, [&](const Compiled& known) {
        return known.shape == shape && known.source_strides == source &&
               known.target_strides == target;
    });
    if (found != recent_.end()) {
        recent_.splice(recent_.begin(), recent_, found);
        return found->scatter;
    }
    if (recent_.size() == max_compiled) {
        recent_.pop_back();
    }

    recent_.push_front(
        {shape, source, target, compile_strided(shape, source, target, element_bytes_)});
    return recent_.front().scatter;
}

void BoxCopier::copy(const Shape& shape, const ConstView& source, const View& target) {
    const int64_t count = element_count(shape);
    if (count == 0) {
        return;
    }
    if (common_run(shape, element_bytes_, source.strides, target.strides) == shape) {
        std::memcpy(target.data, source.data, static_cast<size_t>(count * element_bytes_));
        return;
    }
    for (const Box& part :
         Tiling(whole(shape), table_extents(shape, source.strides, target.strides))) {
        run_scatter(scatter_for(part.shape, source.strides, target.strides),
                    source.data + offset_of(part.origin, source.strides),
                    target.data + offset_of(part.origin, target.strides));
    }
}

bool BoxCopier::copy_shuffled(const Shape& shape, const ConstView& source, const Shape& strides,
                              Bytes planes) {
    if (!has_vector_shuffle(element_bytes_)) {
        return false;
    }
    for (const Box& part : Tiling(whole(shape), table_extents(shape, source.strides, strides))) {
        const Scatter& scatter = scatter_for(part.shape, source.strides, strides);
        if (scatter.strategy != Scatter::Strategy::joined) {
            return false;
        }
        shuffle_spans(scatter.spans, element_bytes_,
                      source.data + offset_of(part.origin, source.strides),
                      &planes[offset_of(part.origin, strides) / element_bytes_],
                      planes.size() / element_bytes_);
    }
    return true;
}

void fill_elements(Bytes out, ConstBytes value) {
    if (out.empty()) {
        return;
    }
    if (is_all(value, value.first(1))) {
        std::memset(out.data(), std::to_integer<int>(value[0]), out.size());
        return;
    }
    std::memcpy(out.data(), value.data(), value.size());
    for (size_t done = value.size(); done < out.size(); done *= 2) {
        std::memcpy(&out[done], out.data(), std::min(done, out.size() - done));
    }
}

void fill_box(const Shape& shape, const View& target, ConstBytes value) {
    const Shape run = common_run(shape, std::ssize(value), target.strides, target.strides);
    const auto run_bytes = static_cast<size_t>(element_count(run)) * value.size();
    if (run_bytes < 1024) {
        BoxCopier(std::ssize(value)).copy(shape, {value.data(), Shape(shape.size(), 0)}, target);
        return;
    }
    for (const Box& part : Tiling(whole(shape), run)) {
        fill_elements({target.data + offset_of(part.origin, target.strides), run_bytes}, value);
    }
}

bool is_all(ConstBytes elements, ConstBytes value) {
    // The first element is the value, and every element equals the one before it.
    const size_t size = value.size();
    return std::memcmp(elements.data(), value.data(), size) == 0 &&
           std::memcmp(elements.data(), elements.data() + size, elements.size() - size) == 0;
}

} // namespace dicer
