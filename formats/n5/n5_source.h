#pragma once

#include "core/dataset/storage.h"
#include "core/pipeline/source.h"
#include "formats/n5/n5_array.h"

namespace dicer::n5 {

Source n5_source(const N5Array& array);
Storage n5_storage(const N5Array& array);

} // namespace dicer::n5
