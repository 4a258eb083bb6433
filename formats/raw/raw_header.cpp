#include "formats/raw/raw_header.h"

namespace dicer::raw {

FlatHeader raw_header(const RawOptions& options) {
    const ArrayInfo& info = options.info;
    Shape strides = packed_strides(info.shape, info.type.bytes);
    if (options.row_bytes) {
        const int64_t pitch = *options.row_bytes;
        if (is_union(info.type)) {
            fail("--row-bytes does not apply to a union");
        }
        if (info.rank() < 2 || pitch < strides[info.rank() - 2]) {
            fail("--row-bytes {} needs a --shape with rows of no more than that many bytes", pitch);
        }
        strides = packed_strides({info.shape.begin(), info.shape.end() - 1}, pitch);
        strides.push_back(info.type.bytes);
    }
    return {.description = {.format = "raw", .info = info},
            .layout = strided_layout(info.shape, strides, options.skip),
            .big_endian = options.big_endian};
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

} // namespace dicer::raw
