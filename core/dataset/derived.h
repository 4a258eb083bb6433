// Datasets made from other datasets. Each step is taken twice: by the converter and by `verify`.
#pragma once

#include "core/array/indexing.h"
#include "core/array/recipe.h"
#include "core/array/union_type.h"
#include "core/dataset/dataset.h"

namespace dicer {

Dataset with_recipe(Dataset inner, const Recipe& recipe);
Dataset with_axis_order(Dataset inner, const AxisOrder& order);

// Makes the last axis part of the element.
Dataset folded(Dataset inner);
Dataset constant_dataset(const Shape& shape, const ElementType& type, const Value& value);

// Element i is alternative `tags[i]`. The result has the axes and calibration of `like`.
Dataset union_dataset(const Dataset& tags, const std::string& tags_name,
                      const std::vector<Dataset>& inputs,
                      const std::vector<Alternative>& alternatives, const Description& like);

// A union that is stored as its tags and one array for each member that has a size.
Dataset union_group(const std::string& name, const Dataset& tags,
                    const std::vector<std::string>& member_names,
                    const std::function<Dataset(const std::string&)>& open_member);

Dataset gathered(const Dataset& field, const Indexing& indexing, const Resources& resources);

// Takes the new entries from `buffer` or, without one, gives them all `value`.
Dataset scattered(const Dataset& field, const std::optional<Dataset>& buffer, const Value& value,
                  const Indexing& indexing, const Resources& resources);

} // namespace dicer
