#include "core/dataset/open_options.h"

#include "core/array/axis_syntax.h"
#include "core/array/text.h"

namespace dicer {
namespace {

// The bound for a stream of unknown length: never reached, and with room for padding.
constexpr int64_t open_ended_bytes = int64_t{1} << 50;

} // namespace

ArrayInfo parse_raw_shape(const std::string& text, const ElementType& type) {
    Shape shape;
    std::vector<std::string> names;
    bool open_ended = false;
    for (const std::string& item : split_list(text)) {
        const std::vector<std::string> pair = split(item, '=');
        names.insert(names.end(), pair.begin(), pair.end() - 1);
        const bool is_auto = lower_case(pair.back()) == "auto";
        if (is_auto && !shape.empty()) {
            fail("only the first extent may be auto");
        }
        open_ended = open_ended || is_auto;
        shape.push_back(is_auto ? 1 : parse_count(pair.back(), 0));
    }
    ArrayInfo info = make_array_info(shape, type);
    if (!names.empty() && !name_axes(info.axes, names)) {
        fail("'{}' must give each axis its own name, or name none", text);
    }
    if (open_ended && info.bytes() == 0) {
        fail("'{}' has frames with no elements", text);
    }
    if (open_ended) {
        info.shape[0] = ceil_div(open_ended_bytes, info.bytes());
        info.open_ended = true;
    }
    return info;
}

} // namespace dicer
