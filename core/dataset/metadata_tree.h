// An instrument's tree of named values, as JSON.
#pragma once

#include "core/dataset/json.h"

#include <string>
#include <utility>
#include <vector>

namespace dicer {

// So that a record can hold the tree within `max_metadata_depth`.
inline constexpr int max_tree_depth = 64;
void check_tree_depth(int depth);

using NamedValues = std::vector<std::pair<std::string, Json>>;

// A list if no item has a name. Otherwise an object, where a repeated name gets the item's number.
Json tree_json(NamedValues items);
// Text for what JSON has no number for, such as NaN.
Json real_json(double value);

// Each gives 0, or its like, for a member that is absent or of another kind.
double number_at(const Json& tree, const char* key);
int64_t count_at(const Json& tree, const char* key); // up to 2^32 - 1
bool flag_at(const Json& tree, const char* key);
std::string text_at(const Json& tree, const char* key);

// Of a list, or of an object whose names count, such as a0, a1 and a10.
std::vector<const Json*> tree_items(const Json& tree);

} // namespace dicer
