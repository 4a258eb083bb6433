#pragma once

#include "core/dataset/inventory.h"
#include "formats/hdf5/h5.h"

#include <set>

namespace dicer::hdf5 {

// What a convention makes of an object that is not itself one of the compared datasets.
enum class Part {
    unknown,
    image, // compared with the rest of its image, a level or thumbnail of it, or parsed
    note,
};

struct Hdf5Proof {
    std::vector<std::string> compared; // the paths of datasets, or of unions' groups
    std::set<std::string> reported;    // as left out already
    std::function<Part(const std::string& path)> part_of = [](const std::string&) {
        return Part::unknown;
    };
    // Of an attribute of such an image's parts.
    std::function<bool(const std::string& name)> is_structure = [](const std::string&) {
        return false;
    };
};

// Of the file's user block, links, objects, attributes and named types and of the bytes past its
// end; and likewise of each file that it links to or takes values from.
void take_hdf5_inventory(const H5Id& file, const Hdf5Proof& proof, Inventory& inventory);

} // namespace dicer::hdf5
