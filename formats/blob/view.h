// A view is one more descriptor for a storage, which it only looks at.
#pragma once

#include "core/array/recipe.h"
#include "core/dataset/flat/flat_header.h"
#include "formats/blob/descriptor.h"

namespace dicer::blob {

// Empty means not given.
struct ViewOptions {
    Shape reshape;
    std::optional<ElementType> type;
    std::optional<bool> big_endian;
    std::optional<BlobLayout> layout;
    Extents chunk;
    RecipeOptions recipe; // only its axes and its selection
};

// What a view can be made of: one level of a blob or a view, or a dense array after a header.
Blob parent_at_level(Blob blob, size_t level);
Blob dense_parent(const File& storage, const FlatHeader& header);

Blob make_view(const Blob& parent, const ViewOptions& options);
// Fails unless a view of this storage may have that name.
void check_view_name(const Path& name, const Path& storage);

} // namespace dicer::blob
