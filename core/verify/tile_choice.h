#pragma once

#include "core/verify/level_check.h"

namespace dicer {

struct TileChoice {
    Shape inner;  // read from the level and the source at a time
    Shape outer;  // one thread's share: reduces to whole blocks of the next level
    Shape window; // empty, or how much of the source to decode ahead
    int64_t bytes_per_thread = 0;
};

TileChoice choose_tiles(const LevelCheck& check, const Resources& resources);

} // namespace dicer
