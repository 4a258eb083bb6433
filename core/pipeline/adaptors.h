// Sources made from other sources. None of them holds more than a piece of the array.
#pragma once

#include "core/array/pyramid.h"
#include "core/array/recipe.h"
#include "core/pipeline/source.h"

namespace dicer {

Source selected(Source inner, const std::vector<Range>& ranges);
Source cropped(Source inner, const Box& box);
Source padded(Source inner, const Shape& shape, const Value& fill);
Source transposed(Source inner, const AxisOrder& order);

// Gets the elements of `box` packed in the source's order, and packs its result likewise.
using MapElements = std::function<void(const Box& box, ConstBytes in, Bytes out)>;
Source mapped(Source inner, const ElementType& type, MapElements map);

// Unless `force`, a value that would change is an error.
Source cast_to(Source inner, const ElementType& type, bool force);

Source follow_recipe(Source inner, const Recipe& recipe);

// The coordinates of element `number` of a box that is packed in `order`.
Shape point_in(const Box& box, const AxisOrder& order, int64_t number);

} // namespace dicer
