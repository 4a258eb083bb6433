#pragma once

#include "core/array/pyramid.h"

#include <nlohmann/json.hpp>

namespace dicer {

using Json = nlohmann::json;

inline constexpr int max_metadata_depth = 100;

// Also takes the bare NaN and Infinity that Python writes, as strings.
Json parse_json(std::string_view text);

// Bytes that are not UTF-8, which file names may hold, become U+FFFD.
std::string json_text(const Json& value);

// On one line, for a place that takes only ASCII.
std::string ascii_json(const Json& value);
std::string valid_utf8(const std::string& text);
inline bool is_utf8(std::string_view text) { return valid_utf8(std::string(text)) == text; }
// XML 1.0 cannot hold control characters either, so those become question marks.
std::string xml_safe(const std::string& text);

// Null if `value` is no object or lacks the key.
const Json& member(const Json& value, const char* key);

// Whole numbers from `least` up to the size limit.
int64_t json_count(const Json& value, std::string_view what, int64_t least);
Shape json_shape(const Json& value, std::string_view what, int64_t least);

// A list with the name, scale and unit of each axis.
Json axes_json(const std::vector<Axis>& axes);
void read_axes_json(const Json& list, std::vector<Axis>& axes);

Json pyramid_json(const Pyramid& pyramid);
Pyramid parse_pyramid(const Json& record, const ArrayInfo& info);

// Runs `step`; a missing key or a value of the wrong kind is then damage to the file `name`.
template <class Step> auto reading_json(std::string_view name, const Step& step) {
    return concerning(name, [&] {
        try {
            return step();
        } catch (const Json::exception& error) {
            const std::string_view text = error.what();
            damaged("invalid metadata:{}", text.substr(text.find(']') + 1));
        }
    });
}

} // namespace dicer
