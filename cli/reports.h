#pragma once

#include "core/dataset/json.h"
#include "core/verify/verify.h"

namespace dicer {

// Null for an empty shape.
Json shape_json(const Shape& shape);

// With null, or "auto", where a stream's length is not known.
Json extents_json(const ArrayInfo& info, const Shape& shape);
std::string extents_text(const ArrayInfo& info, const Shape& shape);

// Two aligned columns; rows with no value are left out.
std::string table_text(const std::vector<std::pair<std::string, std::string>>& rows);

// Whether the original can come back, as the end of a summary.
std::string way_back_text(WayBack way_back);
Json verdict_json(const Verdict& verdict);
std::string verdict_junit(const Verdict& verdict, const std::string& output);
// Failures as errors, and the rest as notes.
void print_verdict(const Verdict& verdict, const std::string& output);

} // namespace dicer
