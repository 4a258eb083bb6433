// --split: one output for each index of an axis. Several are converted as one array whose chunks
// are one deep along that axis, so they share one pass and one ring.
#pragma once

#include "core/dataset/dataset.h"
#include "core/dataset/output.h"

namespace dicer {

// The split axis, and then the others as `order_of` puts them. The rest takes arrays in that order.
AxisOrder split_order(const ArrayInfo& info, const std::string& axis,
                      const std::function<AxisOrder(const ArrayInfo&)>& order_of);

// What one output holds.
ArrayInfo one_index_of(ArrayInfo info, size_t axis, int64_t index);
PlainArray one_index_of(const PlainArray& array, int64_t index);

// How many outputs share a pass. Those that resume are written one at a time.
int64_t outputs_per_pass(const ArrayInfo& info, const Access& access, bool resumes);
// The part of the array that goes into `count` outputs from this index on.
ArrayInfo part_of(ArrayInfo info, int64_t first, int64_t count);
Source part_of(const Source& source, int64_t first, int64_t count);
// How `count` outputs like this one are written at once. It has no sink of its own.
Output joint_output(Output each, int64_t count);
// Hands each chunk on to one of these, which must outlive it.
std::unique_ptr<Sink> joint_sink(std::vector<Sink*> sinks);

} // namespace dicer
