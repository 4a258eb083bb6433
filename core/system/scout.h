#pragma once

#include "core/array/shape.h"

#include <functional>

namespace dicer {

class Wishes;

// Tells which remote bytes reading a box will take, so that they can be fetched ahead. It decides
// only what arrives early, and never what is read. For one thread.
using Scout = std::function<void(const Box& box, Wishes& wishes)>;
// Empty for an array that is not remote.
using MakeScout = std::function<Scout()>;

} // namespace dicer
