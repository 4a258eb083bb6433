// --split: one output for each index of an axis. A batch of them is converted as one array whose
// chunks are one deep along that axis, so they share one pass and one ring.
#pragma once

#include "formats/job/convert.h"

namespace dicer {

// `pattern` with the index in place of {AXIS}.
std::string split_name(const std::string& pattern, const std::string& axis, int64_t index);

// The split axis, and then the others as `order_of` puts them.
AxisOrder split_order(const ArrayInfo& info, const std::string& axis,
                      const std::function<AxisOrder(const ArrayInfo&)>& order_of);

// The target of a batch. It has no sink of its own.
Output split_output(const Conversion& job, const Step& step);
// The part of the source that goes into the batch which starts at this index.
Source split_batch(const Conversion& job, const Source& source, int64_t first);
void check_split_destinations(const Conversion& job);

ConvertResult run_split(const Conversion& job, const Observer& observer);

} // namespace dicer
