#pragma once

#include "core/job/job_loop.h"

namespace dicer {

// `info` is the first array's, with a stream's final shape if it is known.
Json plan_json(const Conversion& job, const ArrayInfo& info);
std::string plan_text(const Conversion& job);

Json leftovers_json(const std::vector<Leftover>& leftovers);
Json result_json(const Conversion& job, const ConvertResult& result, double seconds);
// One line.
std::string result_text(const Conversion& job, const ConvertResult& result, double seconds);

} // namespace dicer
