// The chunks of a source as they are stored, and what the source options make of them.
#pragma once

#include "core/array/recipe.h"
#include "core/array/stack.h"
#include "core/pipeline/copy/chunk_form.h"
#include "core/system/file.h"

#include <functional>
#include <optional>
#include <span>
#include <string>

namespace dicer {

// Valid until the next one is found.
struct FoundChunk {
    std::optional<StoredObject> object; // empty if it is absent
    // Set if it went through other filters than its form says.
    std::optional<std::span<const Filter>> filters;
    std::function<std::string()> name;
};

// By its position in the grid of chunks. For one thread.
using FindChunk = std::function<FoundChunk(const Shape& index)>;

// They lie in a regular grid from the array's origin, and are whole at its edges too.
struct StoredChunks {
    ChunkForm form;
    std::function<FindChunk()> open;
};

StoredObject object_in_memory(ConstBytes bytes);

StoredChunks transposed(StoredChunks inner, const AxisOrder& order);
// Fails unless the ranges take whole chunks of an array like `info`.
StoredChunks selected(StoredChunks inner, const ArrayInfo& info, const std::vector<Range>& ranges);
// Fails if the recipe changes elements.
StoredChunks follow_recipe(StoredChunks inner, const ArrayInfo& info, const Recipe& recipe);

// Looks at each member once, and fails unless they are all stored alike.
StoredChunks stacked(const Stack& stack, const std::function<StoredChunks(int64_t)>& member);

} // namespace dicer
