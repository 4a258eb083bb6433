#pragma once

#include "core/layout/scatter.h"
#include "core/layout/view.h"

#include <list>

namespace dicer {

// Copies boxes between strided views. It keeps the scatters that it compiled last, so a run of
// like boxes builds its tables once. For one thread.
class BoxCopier {
public:
    explicit BoxCopier(int64_t element_bytes) : element_bytes_(element_bytes) {}

    void copy(const Shape& shape, const ConstView& source, const View& target);

    // Copies to a chunk with these strides, and shuffles its bytes on the way. Returns false, with
    // the work left undone, unless the box has long rows on both sides.
    bool copy_shuffled(const Shape& shape, const ConstView& source, const Shape& strides,
                       Bytes planes);

private:
    struct Compiled {
        Shape shape;
        Shape source_strides;
        Shape target_strides;
        Scatter scatter;
    };

    const Scatter& scatter_for(const Shape& shape, const Shape& source, const Shape& target);

    int64_t element_bytes_;
    std::list<Compiled> recent_;
};

// `out` holds a whole number of elements.
void fill_elements(Bytes out, ConstBytes value);
void fill_box(const Shape& shape, const View& target, ConstBytes value);
bool is_all(ConstBytes elements, ConstBytes value);

} // namespace dicer
