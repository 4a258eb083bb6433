#pragma once

#include "core/array/pyramid.h"
#include "core/pipeline/source.h"

namespace dicer {

// Makes a stream hash its whole frames as they are read. The result gives the hash so far.
std::function<StreamDigest()> attach_digest(Source& stream);

} // namespace dicer
