// The parts of the record that follow from how an output is written.
#pragma once

#include "core/dataset/record.h"
#include "core/pipeline/target.h"

namespace dicer {

// Tells --resume whether a finished output was written with these options.
std::string encoding_text(const Target& target);

// That, the calibration, the origin and the rule of the pyramid.
Json whole_record(const ArrayInfo& info, const Target& target, const Metadata& metadata,
                  const std::optional<StreamDigest>& digest);

} // namespace dicer
