#pragma once

#include "core/array/recipe.h"
#include "formats/dataset.h"

namespace dicer {

// As the user typed them. Empty means not given.
struct IndexOptions {
    std::string indices;
    std::string axis;
    std::string buffer;
    std::string base;
    std::string into; // makes it a scatter
    std::string value;
};

// All that says which array a command works on.
struct SourceRequest {
    std::string name;
    OpenOptions open;
    RecipeOptions recipe;
    std::string mask;
    std::string tags; // with `members`, stands in for `name`
    std::vector<std::string> members;
    IndexOptions indexing;
};

struct OpenedSource {
    Dataset dataset;
    Value fill;        // for the output's padding
    std::string array; // its name, under --array all
};

// Opens the files and applies every option, reading no elements but indices.
OpenedSource open_source(const SourceRequest& request, const Resources& resources);

bool takes_all_arrays(const SourceRequest& request);
// Each array under --array all, and otherwise the one.
std::vector<OpenedSource> open_sources(const SourceRequest& request, const Resources& resources);
// One for each set of files.
std::vector<Description> descriptions_of(const std::vector<OpenedSource>& parts);

} // namespace dicer
