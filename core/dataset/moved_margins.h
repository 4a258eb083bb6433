// An image's margins follow its frames when those are cropped, turned or stacked.
#pragma once

#include "core/array/recipe.h"
#include "core/array/stack.h"
#include "core/dataset/margins.h"

#include <functional>

namespace dicer {

// Frames of padding have zeros.
Margins margins_following(const Margins& inner, const Recipe& recipe);
Margins margins_reordered(const Margins& inner, const AxisOrder& order);
// For the image at this index of the first axis.
Margins margins_at(const Margins& inner, int64_t index);
// For so many frames along the first axis, and then more. Both must be alike.
Margins margins_joined(const Margins& earlier, int64_t frames, const Margins& later);
// `first` is those of the first member, which the others must be like.
Margins margins_stacked(const Stack& stack, const Margins& first, size_t member_rank,
                        const std::function<Margins(int64_t number)>& member);

} // namespace dicer
