#pragma once

#include "core/array/element_type.h"
#include "formats/hdf5/h5.h"

#include <optional>

namespace dicer::hdf5 {

struct Hdf5Type {
    StoredType stored;
    // What to ask `H5Dread` for. It is the file's own type, unless that is an unusual number.
    H5Id in_memory;
    bool needs_conversion = false;
};

// Empty for types that point elsewhere in the file, such as strings of variable length.
std::optional<Hdf5Type> hdf5_type(const H5Id& type);

} // namespace dicer::hdf5
