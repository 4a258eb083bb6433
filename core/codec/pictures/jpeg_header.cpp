#include "core/codec/pictures/jpeg_header.h"

#include "core/array/error.h"
#include "core/codec/pictures/samples.h"

#include <algorithm>
#include <string_view>

namespace dicer {
namespace {

enum JpegMarker : int64_t {
    baseline_frame = 0xC0,
    extended_frame = 0xC1,
    lossless_frame = 0xC3,
    huffman_tables = 0xC4,
    arithmetic_conditions = 0xCC,
    last_frame = 0xCF,
    first_restart = 0xD0,
    start_of_image = 0xD8,
    end_of_image = 0xD9,
    start_of_scan = 0xDA,
    quantisation_tables = 0xDB,
    restart_definition = 0xDD,
    jfif_application = 0xE0,
    adobe_application = 0xEE,
    fill_byte = 0xFF,
};

struct JpegSegment {
    int64_t marker = 0;
    ConstBytes body;

    bool is_frame() const {
        return marker >= baseline_frame && marker <= last_frame && marker != huffman_tables &&
               marker != arithmetic_conditions;
    }
    int64_t at(size_t offset, size_t size = 1) const { return big_endian_at(body, offset, size); }
    bool starts_with(std::string_view text) const {
        return std::string_view(reinterpret_cast<const char*>(body.data()), body.size())
            .starts_with(text);
    }
};

std::optional<JpegSegment> take_segment(ConstBytes& stream) {
    while (stream.size() >= 2) {
        if (big_endian_at(stream, 0, 1) != fill_byte) {
            damaged("a JPEG stream has stray bytes where a marker should be");
        }
        const int64_t marker = big_endian_at(stream, 1, 1);
        stream = stream.subspan(marker == fill_byte ? 1 : 2);
        if (marker == end_of_image) {
            break;
        }
        if (marker == fill_byte || (marker >= first_restart && marker <= start_of_image)) {
            continue;
        }
        const size_t length = big_endian_at(stream, 0, 2);
        if (length < 2 || length > stream.size()) {
            damaged("a JPEG stream ends inside a header");
        }
        const JpegSegment segment{.marker = marker, .body = stream.subspan(2, length - 2)};
        stream = stream.subspan(length);
        return segment;
    }
    return std::nullopt;
}

size_t table_number(int64_t number) {
    if (number > 3) {
        damaged("a JPEG stream names a table {}, where there are four", number);
    }
    return number;
}

void read_frame(const JpegSegment& segment, JpegHeader& header) {
    if (header.process != JpegHeader::Process::none) {
        damaged("a JPEG stream has two frames");
    }
    header.process = JpegHeader::Process::other;
    if (segment.marker == baseline_frame || segment.marker == extended_frame) {
        header.process = JpegHeader::Process::sequential;
    } else if (segment.marker == lossless_frame) {
        header.process = JpegHeader::Process::lossless;
    }
    header.bits = static_cast<int>(segment.at(0));
    header.height = segment.at(1, 2);
    header.width = segment.at(3, 2);
    if (header.bits < 2 || header.bits > 16) {
        damaged("a JPEG stream claims {} bits a sample", header.bits);
    }
    for (int64_t i = 0; i < segment.at(5); ++i) {
        const size_t at = 6 + 3 * i;
        const JpegComponent component{.id = segment.at(at),
                                      .across = segment.at(at + 1) >> 4,
                                      .down = segment.at(at + 1) & 15,
                                      .quantiser = table_number(segment.at(at + 2))};
        if (std::min(component.across, component.down) < 1 ||
            std::max(component.across, component.down) > 4) {
            damaged("a JPEG stream has impossible sampling factors");
        }
        header.components.push_back(component);
    }
    if (header.components.size() == 1) { // a lone component's factors mean nothing
        header.components[0].across = header.components[0].down = 1;
    }
}

void read_quantisers(const JpegSegment& segment, JpegHeader& header) {
    for (size_t at = 0; at < segment.body.size();) {
        const int64_t kind = segment.at(at++);
        const size_t width = kind >> 4 == 0 ? 1 : 2;
        for (int32_t& step : header.quantisers[table_number(kind & 15)].emplace()) {
            step = static_cast<int32_t>(segment.at(at, width));
            at += width;
        }
    }
}

void read_huffman_tables(const JpegSegment& segment, JpegHeader& header) {
    for (ConstBytes rest = segment.body; !rest.empty();) {
        const int64_t kind = big_endian_at(rest, 0, 1);
        rest = rest.subspan(1);
        auto& tables = kind >> 4 == 0 ? header.dc_tables : header.ac_tables;
        tables[table_number(kind & 15)] = take_huffman_table(rest);
    }
}

JpegScan read_scan(const JpegSegment& segment, const JpegHeader& header) {
    JpegScan scan;
    const size_t count = segment.at(0);
    size_t component = 0; // they come in the frame's order, and some writers give all one id
    for (size_t i = 0; i < count; ++i, ++component) {
        while (component < header.components.size() &&
               header.components[component].id != segment.at(1 + 2 * i)) {
            ++component;
        }
        const int64_t tables = segment.at(2 + 2 * i);
        scan.parts.push_back({.component = component,
                              .dc_table = table_number(tables >> 4),
                              .ac_table = table_number(tables & 15)});
    }
    if (count == 0 || component > header.components.size()) {
        damaged("a JPEG scan names a component that its frame lacks");
    }
    scan.predictor = static_cast<int>(segment.at(1 + 2 * count));
    scan.point_transform = static_cast<int>(segment.at(3 + 2 * count) & 15);
    return scan;
}

} // namespace

std::optional<JpegScan> JpegHeader::read_to_scan(ConstBytes& stream) {
    while (const std::optional<JpegSegment> segment = take_segment(stream)) {
        if (segment->marker == start_of_scan) {
            return read_scan(*segment, *this);
        }
        if (segment->is_frame()) {
            read_frame(*segment, *this);
        } else if (segment->marker == quantisation_tables) {
            read_quantisers(*segment, *this);
        } else if (segment->marker == huffman_tables) {
            read_huffman_tables(*segment, *this);
        } else if (segment->marker == restart_definition) {
            restart_interval = segment->at(0, 2);
        } else if (segment->marker == jfif_application && segment->starts_with("JFIF")) {
            has_jfif = true;
        } else if (segment->marker == adobe_application && segment->starts_with("Adobe") &&
                   segment->body.size() > 11) {
            adobe_transform = segment->at(11);
        }
    }
    return std::nullopt;
}

bool is_deep_jpeg(ConstBytes stream) {
    while (const std::optional<JpegSegment> segment = take_segment(stream)) {
        if (segment->is_frame()) {
            return segment->marker % 4 == lossless_frame % 4 || segment->at(0) != 8;
        }
    }
    damaged("a JPEG stream has no frame");
}

} // namespace dicer
