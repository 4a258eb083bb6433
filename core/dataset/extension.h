// A finished output that --append makes longer along its first axis.
#pragma once

#include "core/dataset/output.h"

namespace dicer {

class Extension {
public:
    virtual ~Extension() = default;

    // Its level 0, as it is now.
    virtual Source stored() const = 0;
    virtual Margins margins() const = 0;
    // Fails unless it is finished, and has all its files.
    virtual void require_sound() const = 0;
    // How it becomes `grown`, whose first `kept` frames it has on every level. The sink's place is
    // the output itself, or a copy that shares its files. It wants no chunk before `first_remade`,
    // and its digest is that of the new frames. `all` has the margins of the old frames too.
    virtual Output grow(const ArrayInfo& grown, int64_t kept, const Margins& all) const = 0;
};

// Where, along the first axis, the first chunk of a level begins that further frames change.
inline int64_t first_remade(const Target& target, int64_t kept, size_t level) {
    for (size_t above = 0; above < level; ++above) {
        kept /= target.pyramid.factors[above][0];
    }
    return kept - kept % target.levels[level].chunk[0];
}

} // namespace dicer
