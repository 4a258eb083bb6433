#include "core/codec/pictures/jpeg_deep.h"

#include "core/array/error.h"
#include "core/codec/pictures/jpeg_scans.h"
#include "core/codec/pictures/samples.h"

#include <algorithm>
#include <array>
#include <optional>
#include <vector>

namespace dicer {
namespace {

std::vector<JpegPlane> empty_planes(const JpegHeader& header) {
    int64_t across = 1;
    int64_t down = 1;
    for (const JpegComponent& component : header.components) {
        across = std::max(across, component.across);
        down = std::max(down, component.down);
    }
    std::vector<JpegPlane> planes;
    for (const JpegComponent& component : header.components) {
        if (across % component.across != 0 || down % component.down != 0 ||
            (header.process == JpegHeader::Process::lossless && across * down > 1)) {
            fail("dicer cannot read lossless JPEG that is subsampled, nor JPEG with fractional "
                 "subsampling");
        }
        JpegPlane& plane = planes.emplace_back();
        plane.step_across = across / component.across;
        plane.step_down = down / component.down;
        plane.width = ceil_div(header.width, plane.step_across);
        plane.height = ceil_div(header.height, plane.step_down);
        plane.pitch = round_up(plane.width, 8 * component.across);
        plane.samples.resize(plane.pitch * round_up(plane.height, 8 * component.down));
    }
    return planes;
}

// A halved plane is interpolated between its two nearest samples, with libjpeg's rounding.
int32_t full_size_sample(const JpegPlane& plane, int64_t y, int64_t x) {
    const auto at = [&](int64_t row, int64_t column) -> int32_t {
        return plane.samples[row * plane.pitch + column];
    };
    if (plane.step_across * plane.step_down == 1) {
        return at(y, x);
    }
    const int64_t row = y / plane.step_down;
    const int64_t column = x / plane.step_across;
    if (plane.step_across > 2 || plane.step_down > 2 ||
        (plane.step_across == 2 && plane.width <= 2)) {
        return at(row, column);
    }
    const auto is_lower = static_cast<int32_t>(y % 2);
    const auto is_right = static_cast<int32_t>(x % 2);
    const int64_t far_row = std::clamp<int64_t>(row + 2 * is_lower - 1, 0, plane.height - 1);
    const int64_t far_column = std::clamp<int64_t>(column + 2 * is_right - 1, 0, plane.width - 1);
    if (plane.step_down == 1) {
        return (3 * at(row, column) + at(row, far_column) + 1 + is_right) >> 2;
    }
    const auto blended = [&](int64_t which) { return 3 * at(row, which) + at(far_row, which); };
    if (plane.step_across == 1) {
        return (blended(column) + 1 + is_lower) >> 2;
    }
    return (3 * blended(column) + blended(far_column) + 8 - is_right) >> 4;
}

bool holds_ycbcr(const JpegHeader& header, StoredColours colours) {
    if (header.components.size() != 3 || colours == StoredColours::unchanged) {
        return false;
    }
    if (colours == StoredColours::ycbcr) {
        return true;
    }
    if (header.process == JpegHeader::Process::lossless) {
        return false;
    }
    return header.has_jfif ||
           header.adobe_transform.value_or(header.components[0].id == 'R' ? 0 : 1) != 0;
}

void interleave(const std::vector<JpegPlane>& planes, int bits, bool is_ycbcr,
                const PictureShape& shape, Bytes out) {
    int64_t index = 0;
    for (int64_t y = 0; y < shape.height; ++y) {
        for (int64_t x = 0; x < shape.width; ++x) {
            const auto sample = [&](size_t i) { return full_size_sample(planes[i], y, x); };
            if (is_ycbcr) {
                for (const int32_t value :
                     rgb_from_ycbcr({sample(0), sample(1), sample(2)}, bits)) {
                    put_sample(out, index++, shape.sample_bytes, value);
                }
                continue;
            }
            for (size_t i = 0; i < planes.size(); ++i) {
                put_sample(out, index++, shape.sample_bytes, sample(i));
            }
        }
    }
}

} // namespace

void decode_deep_jpeg(ConstBytes stream, const PictureShape& expected, Bytes out,
                      StoredColours colours, ConstBytes tables) {
    JpegHeader header;
    header.read_to_scan(tables);
    std::optional<JpegScan> scan = header.read_to_scan(stream);
    if (header.process == JpegHeader::Process::other) {
        fail(
            "dicer cannot read JPEG that is progressive, hierarchical or arithmetic-coded and also "
            "lossless or deeper than 8 bits");
    }
    check_picture("JPEG",
                  {.width = header.width,
                   .height = header.height,
                   .samples = std::ssize(header.components),
                   .sample_bytes = ceil_div(header.bits, 8)},
                  expected, out);
    if (expected.bytes() == 0) {
        return;
    }

    std::vector<JpegPlane> planes = empty_planes(header);
    std::vector<bool> is_decoded(planes.size());
    const bool is_lossless = header.process == JpegHeader::Process::lossless;
    const auto decode_scan = is_lossless ? decode_lossless_scan : decode_sequential_scan;
    for (;; scan = header.read_to_scan(stream)) {
        if (!scan) {
            damaged("a JPEG stream ends before its picture does");
        }
        for (const JpegScan::Part& part : scan->parts) {
            if (is_decoded[part.component]) {
                damaged("a JPEG stream has two scans of one component");
            }
            is_decoded[part.component] = true;
        }
        stream = decode_scan(header, *scan, stream, planes);
        if (std::find(is_decoded.begin(), is_decoded.end(), false) == is_decoded.end()) {
            break;
        }
    }
    interleave(planes, header.bits, holds_ycbcr(header, colours), expected, out);
}

} // namespace dicer
