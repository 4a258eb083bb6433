// Sources that make unions, and that undo them.
#pragma once

#include "core/array/union_type.h"
#include "core/array/value.h"
#include "core/pipeline/source.h"

namespace dicer {

// Element i is alternative `tags[i]`. `tags_name` is for the error about a tag that has none.
Source union_source(Source tags, std::vector<Source> inputs,
                    const std::vector<Alternative>& alternatives, const std::string& tags_name);

// Makes the last axis part of the element, for a member that is a tuple.
Source folded(Source inner);

Source constant_source(const Shape& shape, const ElementType& type, const Value& value);

Source with_missing(Source inner, const Value& sentinel);

// Unless `force`, a present value that equals the sentinel is an error.
Source without_missing(Source inner, const Value& sentinel, bool force);

} // namespace dicer
