#include "core/array/axis_syntax.h"
#include "core/array/text.h"
#include "formats/flat/flat_header.h"

namespace dicer {
namespace {

// The bound for a stream of unknown length: never reached, and with room for padding.
constexpr int64_t open_ended_bytes = int64_t{1} << 50;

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

} // namespace

FlatHeader raw_header(const OpenOptions& options) {
    if (options.shape.empty() || options.dtype.empty()) {
        fail("raw data needs both --shape and --dtype, as in --shape auto,512,512 --dtype uint16");
    }
    require_single_array("raw data", options);
    const StoredType stored = concerning("--dtype", [&] { return parse_type(options.dtype); });
    const ArrayInfo info =
        concerning("--shape", [&] { return parse_raw_shape(options.shape, stored.type); });
    Shape strides = packed_strides(info.shape, info.type.bytes);
    if (!options.row_bytes.empty()) {
        const int64_t pitch =
            concerning("--row-bytes", [&] { return parse_size(options.row_bytes); });
        if (is_union(info.type)) {
            fail("--row-bytes does not apply to a union");
        }
        if (info.rank() < 2 || pitch < strides[info.rank() - 2]) {
            fail("--row-bytes {} needs a --shape with rows of no more than that many bytes", pitch);
        }
        strides = packed_strides({info.shape.begin(), info.shape.end() - 1}, pitch);
        strides.push_back(info.type.bytes);
    }
    const int64_t skip =
        options.skip.empty() ? 0 : concerning("--skip", [&] { return parse_size(options.skip); });
    return {{.format = "raw", .info = info},
            strided_layout(info.shape, strides, skip),
            stored.big_endian};
}

void fit_raw_to_size(FlatHeader& header, std::string_view name, int64_t size) {
    ArrayInfo& info = header.description.info;
    const int64_t frame_bytes = header.layout.strides[0];
    const int64_t data_bytes = size - header.layout.offset;
    if (info.open_ended) {
        if (size == 0) {
            damaged("{} is empty", name);
        }
        if (data_bytes < frame_bytes || data_bytes % frame_bytes != 0) {
            damaged("{} has {} bytes, which is not a whole number of frames of {} bytes ({} are "
                    "left over); check --shape, --dtype and --skip",
                    name, size, frame_bytes, std::max<int64_t>(0, data_bytes) % frame_bytes);
        }
        info.open_ended = false;
        header.layout.tile[0] = info.shape[0] = data_bytes / frame_bytes;
    }
    const int64_t expected = info.bytes() == 0 ? 0 : info.shape[0] * frame_bytes;
    if (data_bytes != expected) {
        damaged("{} has {} bytes, but shape {} of {} needs {}; check --shape, --dtype and --skip",
                name, size, to_text(info.shape), type_name(info.type),
                header.layout.offset + expected);
    }
}

void check_length(FlatHeader& header, const File& file) {
    const int64_t end = header.layout.offset + header.description.info.bytes();
    if (file.size() < end) {
        damaged("{} is truncated: it has {} bytes, and its header needs {}", file.name(),
                file.size(), end);
    }
    if (file.size() > end) {
        const std::string rest = fmt::format("{} bytes after the array", file.size() - end);
        header.description.not_covered.push_back(rest);
        header.description.notices.push_back(fmt::format("{}: ignoring {}", file.name(), rest));
    }
}

} // namespace dicer
