// The pixel sizes of FEI, Zeiss, Tescan, TVIPS, Olympus SIS and DigitalMicrograph.
#include "core/array/text.h"
#include "core/dataset/utf16.h"
#include "formats/tiff/dialects/dialects.h"
#include "formats/tiff/other_tags.h"

#include <array>
#include <cmath>
#include <optional>
#include <set>

namespace dicer::tiff {
namespace {

constexpr uint16_t sis_tag = 33560;
constexpr uint16_t tvips_tag = 37706;

struct PixelMeters {
    double x = 0;
    double y = 0;
};

// Of the first line "key=value" after `section`.
double ini_number(std::string_view text, std::string_view section, const std::string& key) {
    const size_t start = text.find(key + "=", text.find(section));
    if (start == std::string_view::npos) {
        return 0;
    }
    const std::string_view value = text.substr(start + key.size() + 1);
    return to_number<double>(value.substr(0, value.find_first_of("\r\n"))).value_or(0);
}

PixelMeters fei_pixel(const PageTags& page) {
    constexpr uint16_t helios_tag = 34682;
    constexpr uint16_t sfeg_tag = 34680;
    const std::string text = page.text(page.has(helios_tag) ? helios_tag : sfeg_tag, MiB);
    return {.x = ini_number(text, "[Scan]", "PixelWidth"),
            .y = ini_number(text, "[Scan]", "PixelHeight")};
}

PixelMeters tescan_pixel(const PageTags& page) {
    constexpr uint16_t tescan_tag = 50431;
    const std::string bytes = page.bytes(tescan_tag, most_tag_bytes);
    return {.x = ini_number(bytes, "", "PixelSizeX"), .y = ini_number(bytes, "", "PixelSizeY")};
}

// The fourth line is for an image of one width, whatever this one's is.
PixelMeters zeiss_pixel(const PageTags& page) {
    constexpr uint16_t zeiss_tag = 34118;
    constexpr double stated_width = 1024;
    std::vector<std::string> lines = split(page.text(zeiss_tag, KiB), '\n');
    lines.resize(4);
    const double size = to_number<double>(lines[3]).value_or(0) * stated_width /
                        static_cast<double>(page.number(TIFFTAG_IMAGEWIDTH, 1));
    return {.x = size, .y = size};
}

// Such a tag is the record itself, or one number that points to it.
int64_t record_start(const PageTags& page, uint16_t code) {
    const RawTag* tag = page.directory().find(code);
    return tag != nullptr && tag->value.size > page.header().word ? tag->value.offset
                                                                  : page.number(code);
}

// Of version 2, which alone has the specimen's pixel beside the camera's.
std::optional<ByteRange> tvips_record(const PageTags& page) {
    constexpr int64_t record_bytes = 6312;
    constexpr uint32_t end_mark = 0xaaaaaaaa;
    const int64_t start = record_start(page, tvips_tag);
    if (start == 0 || page.number_at<uint32_t>(start) != 2 ||
        page.number_at<uint32_t>(start + record_bytes - 4) != end_mark) {
        return std::nullopt;
    }
    return ByteRange{start, record_bytes};
}

PixelMeters tvips_pixel(const PageTags& page) {
    constexpr int64_t nanometers_at = 2968;
    const auto record = tvips_record(page);
    if (!record) {
        return {};
    }
    return {.x = page.number_at<float>(record->offset + nanometers_at) * 1e-9,
            .y = page.number_at<float>(record->offset + nanometers_at + 4) * 1e-9};
}

// A header that ends in a list of kinds, counts and offsets. Each block runs up to the next, and
// the last up to that header.
std::vector<PrivateBlock> sis_record(const PageTags& page) {
    constexpr int64_t header_bytes = 60;
    constexpr int64_t most_block_bytes = 4 * KiB;
    const int64_t start = record_start(page, sis_tag);
    if (start == 0 || page.bytes_at({start, 4}) != "SIS0") {
        return {};
    }
    const int64_t count = page.number_at<uint8_t>(start + header_bytes - 2);
    std::vector<PrivateBlock> blocks{{"SIS header", {start, header_bytes + 8 * count}}};
    const auto entry = [&](int64_t n) { return start + header_bytes + 8 * n; };
    std::set<int64_t> starts{start};
    for (int64_t n = 0; n < count; ++n) {
        starts.insert(page.number_at<uint32_t>(entry(n) + 4));
    }
    for (int64_t n = 0; n < count; ++n) {
        const int64_t at = page.number_at<uint32_t>(entry(n) + 4);
        const auto next = starts.upper_bound(at);
        const bool has_end = next != starts.end() && *next - at <= most_block_bytes;
        blocks.push_back({.key = fmt::format("SIS block {}", page.number_at<uint16_t>(entry(n))),
                          .range = {at, has_end ? *next - at : 0}});
    }
    return blocks;
}

PixelMeters sis_pixel(const PageTags& page) {
    for (const PrivateBlock& block : sis_record(page)) {
        if (const int64_t at = block.range.offset; block.key == "SIS block 1") {
            const double unit = std::pow(10.0, page.number_at<int16_t>(at + 10));
            return {.x = page.number_at<double>(at + 12) * unit,
                    .y = page.number_at<double>(at + 20) * unit};
        }
    }
    return {};
}

// Each of its three runs of tags has x, y and z in turn. The origins are in the axes' units.
void read_digital_micrograph(TiffStack& stack, const PageTags& page) {
    constexpr uint16_t units = 65003;
    constexpr uint16_t origins = 65006;
    constexpr uint16_t steps = 65009;
    constexpr uint16_t value_offset = 65024;
    constexpr uint16_t value_scale = 65025;
    const RawTag* step_tag = page.directory().find(steps);
    if (step_tag == nullptr || step_tag->type != TIFF_DOUBLE || !page.has(origins)) {
        return;
    }
    const std::array axes{&stack.x, &stack.y};
    for (size_t d = 0; d < axes.size(); ++d) {
        const auto own = [d](uint16_t code) { return static_cast<uint16_t>(code + d); };
        const std::string unit = utf8_or_latin1(page.text(own(units), KiB));
        if (const double step = page.real(own(steps)).value_or(0); step > 0 && !unit.empty()) {
            calibrate_from_float(*axes.at(d), step, unit);
            axes.at(d)->translation = page.real(own(origins)).value_or(0);
        }
    }
    const double offset = page.real(value_offset).value_or(0);
    const double scale = page.real(value_scale).value_or(1);
    if (offset != 0 || scale != 1) {
        stack.intensity = {{"offset", offset}, {"scale", scale}};
    }
}

} // namespace

void read_electron_calibration(TiffStack& stack, const PageTags& page) {
    // An image that was never calibrated has a size of 1, and a diffraction pattern's is no length.
    constexpr double largest_pixel = 0.1;
    for (const auto read : {fei_pixel, zeiss_pixel, tescan_pixel, tvips_pixel, sis_pixel}) {
        const PixelMeters size = read(page);
        if (size.x > 0 && size.y > 0 && size.x < largest_pixel && size.y < largest_pixel) {
            const bool is_small = size.x < 1e-6;
            const double per_meter = is_small ? 1e9 : 1e6;
            calibrate_from_float(stack.x, size.x * per_meter, is_small ? "nm" : "um");
            calibrate_from_float(stack.y, size.y * per_meter, is_small ? "nm" : "um");
            return;
        }
    }
    read_digital_micrograph(stack, page);
}

PrivateBlocks electron_blocks(const PageTags& first) {
    if (const auto record = tvips_record(first)) {
        return {.owner = "TVIPS", .blocks = {{"TVIPS header", *record}}};
    }
    // The first page may be a preview.
    const bool is_preview = !first.has(sis_tag) && first.directory().next != 0 &&
                            first.number(TIFFTAG_COMPRESSION) == COMPRESSION_JPEG;
    return {.owner = "Olympus SIS",
            .blocks = sis_record(is_preview ? first.at(first.directory().next) : first)};
}

} // namespace dicer::tiff
