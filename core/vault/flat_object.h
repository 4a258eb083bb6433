#pragma once

#include "core/array/shape.h"

#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace dicer {

// A JSON object whose values are strings, whole numbers, lists of those numbers, and booleans. A
// run that has nothing to do spends its time on these, and a general parser takes ten times as
// long. Whatever is wrong is `Damage`. The text must outlive it.
class FlatObject {
public:
    explicit FlatObject(std::string_view text);

    bool has(std::string_view key) const { return !value_of(key).empty(); }
    // Empty if the key is absent.
    std::string text(std::string_view key) const;
    // From `least` up to the size limit. Without `usual`, the key must be there.
    int64_t count(std::string_view key, int64_t least, std::optional<int64_t> usual = {}) const;
    Shape numbers(std::string_view key) const;
    bool is_true(std::string_view key) const { return value_of(key) == "true"; }
    bool is_false(std::string_view key) const { return value_of(key) == "false"; }

private:
    std::string_view value_of(std::string_view key) const;

    std::vector<std::pair<std::string_view, std::string_view>> members_;
};

} // namespace dicer
