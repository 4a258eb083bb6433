// What a plate adds to a conversion and to its proof.
#pragma once

#include "core/job/conversion.h"
#include "core/job/output_check.h"
#include "core/pipeline/run.h"

#include <functional>
#include <memory>
#include <string>
#include <vector>

namespace dicer {

// Whether the source is a pattern with rows and columns, and nothing says what else they might be.
// As two more axes, they would fit no image of a format that holds plates.
bool has_rows_and_columns(const SourceRequest& source);

// Fails if the rest of the request rules a plate out.
void check_plate(const Conversion& job);

// The source's, named after the output if it has no name. Null if there is none.
std::shared_ptr<const Plate> plate_to_write(const Conversion& job);

// Whether each field goes to one process, and is written whole by one of its workers.
bool writes_whole_fields(const Conversion& job);
// Chooses those workers, and plans each kind of field once.
void plan_fields(Conversion& job);

// Writes this process's fields. `open_sink` takes an array's number. The result has the sizes and
// times of the whole team, and the first array's shape.
RunResult write_fields(const Conversion& job,
                       const std::function<std::unique_ptr<Sink>(size_t)>& open_sink,
                       Progress& progress);

// Holds the output's map to the source's.
Check check_map(const Plate& source, const OutputCheck& output);
// For each of the source's arrays, the id of the output's at the same place; empty if it has none.
std::vector<std::string> counterparts_on_plate(const SourceArrays& sources,
                                               const OutputCheck& output);

} // namespace dicer
