#pragma once

#include "core/array/axis_syntax.h"
#include "core/array/value.h"

namespace dicer {

// The options that reshape a source, as the user typed them. Empty means not given.
struct RecipeOptions {
    std::string axes;
    std::string select;
    std::string pad_to;
    std::string order;
    std::string astype;
    std::string scale;
    std::string channels;
    std::string fill;
    std::string missing;
    std::string fill_missing;
    bool force = false;

    bool operator==(const RecipeOptions&) const = default;
};

// Those options checked against one array. The converter and `verify` each follow it with their
// own code.
struct Recipe {
    std::vector<Range> select;
    std::optional<Value> fill_missing;
    ElementType type; // after --astype
    bool force = false;
    Shape padded; // in the source's axis order
    Value fill;
    AxisOrder order;
    std::optional<Value> missing;
    ArrayInfo result;
};

Recipe make_recipe(const RecipeOptions& options, ArrayInfo info);

} // namespace dicer
