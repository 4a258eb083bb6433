#pragma once

#include "core/dataset/entry.h"
#include "formats/n5/n5_array.h"

#include <optional>
#include <vector>

namespace dicer::n5 {

// A dataset, or a group whose datasets s0, s1, ... are the levels of one image.
struct N5Image {
    Description description;
    N5Array array;               // the level that was asked for
    std::vector<N5Array> levels; // of the entry that it is or is the first level of
};

// Everything below the store's root; the root alone if that is a dataset.
std::vector<Entry> list_entries(const Store& store);
// Empty if there is neither at that path.
std::optional<N5Image> read_image(const std::shared_ptr<const Store>& store, const std::string& id,
                                  size_t level);

} // namespace dicer::n5
