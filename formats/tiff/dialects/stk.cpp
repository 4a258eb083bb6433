// MetaMorph STK: one directory for the whole stack, and four private tags that are longer than
// their counts say.
#include "core/dataset/unread_formats.h"
#include "formats/tiff/dialects/dialects.h"
#include "formats/tiff/planned_planes.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <map>
#include <set>

namespace dicer::tiff {
namespace {

constexpr uint16_t settings_tag = 33628;
constexpr uint16_t planes_tag = 33629;
constexpr uint16_t wavelengths_tag = 33630;
constexpr uint16_t plane_settings_tag = 33631;
constexpr int64_t stk_plane_bytes = 24;

// The settings' ids.
constexpr uint32_t is_calibrated_id = 3;
constexpr uint32_t x_size_id = 4;
constexpr uint32_t y_size_id = 5;
constexpr uint32_t unit_id = 6;
constexpr uint32_t name_id = 7;

// Whatever their types, the tags' counts are those of planes or settings, and they hold an offset.
struct StkList {
    int64_t start = 0;
    int64_t count = 0;
};

StkList stk_list(const PageTags& page, uint16_t code) {
    constexpr int64_t entry_bytes = 12;
    const RawDirectory& directory = page.directory();
    const RawTag* tag = directory.find(code);
    if (tag == nullptr) {
        return {};
    }
    const int64_t entry = directory.extent.offset + 2 + entry_bytes * (tag - directory.tags.data());
    return {.start = page.number_at<uint32_t>(entry + 8),
            .count = page.number_at<uint32_t>(entry + 4)};
}

// Pairs of an id and a value or an offset. An id may repeat.
std::multimap<uint32_t, int64_t> stk_settings(const PageTags& page) {
    constexpr int64_t most_settings = 64 * KiB;
    std::multimap<uint32_t, int64_t> settings;
    const RawTag* tag = page.directory().find(settings_tag);
    const StkList list = stk_list(page, settings_tag);
    if (tag != nullptr && tag->type == TIFF_LONG && list.count <= most_settings) {
        const std::string bytes = page.bytes_at({list.start, 8 * list.count});
        for (size_t at = 0; at < bytes.size(); at += 8) {
            settings.emplace(HeaderFields{bytes}.number<uint32_t>(at),
                             HeaderFields{bytes}.number<uint32_t>(at + 4));
        }
    }
    return settings;
}

double stk_fraction(const PageTags& page, int64_t at) {
    const double below = page.number_at<int32_t>(at + 4);
    return at == 0 || below == 0 ? 0 : page.number_at<int32_t>(at) / below;
}

std::string stk_text(const PageTags& page, int64_t at) {
    const int64_t size = page.number_at<uint32_t>(at);
    const std::string bytes = at == 0 || size > KiB ? "" : page.bytes_at({at + 4, size});
    return HeaderFields{bytes}.text(0, bytes.size());
}

// Distances say z, and otherwise wavelengths say c, or times t.
Axis stk_axis(const PageTags& page, const StkList& planes) {
    constexpr double seconds_a_day = 86400;
    const auto seconds = [&](int64_t plane) {
        const int64_t at = planes.start + stk_plane_bytes * plane;
        const double days = page.number_at<uint32_t>(at + 8);
        return (days - page.number_at<uint32_t>(planes.start + 8)) * seconds_a_day +
               page.number_at<uint32_t>(at + 12) / 1e3;
    };
    if (const double distance = stk_fraction(page, planes.start + stk_plane_bytes); distance != 0) {
        Axis z{.name = "z"};
        calibrate_computed(z, std::abs(distance), "um");
        return z;
    }
    constexpr int64_t most_channels = 64;
    const StkList wavelengths = stk_list(page, wavelengths_tag);
    std::set<double> distinct;
    for (int64_t n = 0; n < std::min(wavelengths.count, most_channels); ++n) {
        distinct.insert(stk_fraction(page, wavelengths.start + 8 * n));
    }
    if (std::ssize(distinct) == planes.count) {
        return {.name = "c"};
    }
    Axis t{.name = "t"};
    if (planes.count > 1) {
        calibrate_computed(
            t, (seconds(planes.count - 1) - seconds(0)) / static_cast<double>(planes.count - 1),
            "s");
    }
    return t.scale ? t : Axis{};
}

void read_stk_settings(TiffStack& stack, const PageTags& page) {
    const auto settings = stk_settings(page);
    const auto setting = [&](uint32_t id) {
        const auto found = settings.find(id);
        return found == settings.end() ? 0 : found->second;
    };
    if (setting(is_calibrated_id) != 0) {
        const std::string unit = stk_text(page, setting(unit_id));
        calibrate_computed(stack.x, stk_fraction(page, setting(x_size_id)), unit);
        calibrate_computed(stack.y, stk_fraction(page, setting(y_size_id)), unit);
    }
    stack.name = stk_text(page, setting(name_id));
    // Each plane has a description, with a NUL after it.
    stack.text = page.bytes(TIFFTAG_IMAGEDESCRIPTION);
    stack.text.resize(stack.text.find_last_not_of('\0') + 1);
}

bool arrange_stk(TiffStack& stack, const PageTags& page, const std::vector<TiffPage>& /*pages*/) {
    if (stack.text.starts_with("ImageJ=")) {
        return false;
    }
    read_stk_settings(stack, page);
    const StkList planes = stk_list(page, planes_tag);
    if (planes.count < 2) {
        return true; // a plain TIFF of MetaMorph's, with a directory for each plane
    }
    const Plan plan{{stk_axis(page, planes), planes.count}};
    concerning(page.file().name(), [&] { return planned_count(plan); });
    if (stack.pages.size() == 1) {
        if (stack.pages[0].raw_offset == 0) {
            refuse_with_bioformats(page.file().name(), "a compressed MetaMorph STK stack");
        }
        add_implied_planes(stack, planes.count);
    }
    if (std::ssize(stack.pages) > planes.count) {
        return ignore_header(stack, "MetaMorph's list of planes");
    }
    place_in_order(stack, plan);
    return true;
}

// Of the value of a setting that is too large for its pair; 0 for any other.
int64_t stk_value_bytes(const PageTags& page, uint32_t id, int64_t at, int64_t planes) {
    constexpr std::array<uint32_t, 17> of_two_words{4,  5,  16, 17, 21, 22, 23, 24, 38,
                                                    39, 46, 52, 53, 57, 58, 62, 63};
    constexpr std::array<uint32_t, 4> of_one_word{42, 43, 44, 45};
    constexpr std::array<uint32_t, 3> of_text{unit_id, name_id, 25};
    constexpr uint32_t stage_labels_id = 37;
    constexpr uint32_t property_id = 49;
    constexpr uint32_t colour_table_id = 50;
    static const std::map<uint32_t, int64_t> per_plane{{28, 16}, {29, 16}, {40, 8}, {41, 4}};
    const auto is_among = [id](const auto& ids) { return std::ranges::count(ids, id) > 0; };
    if (is_among(of_one_word) || is_among(of_two_words)) {
        return is_among(of_one_word) ? 4 : 8;
    }
    if (per_plane.contains(id)) {
        return per_plane.at(id) * planes;
    }
    if (id == property_id) { // a word, a name, flags, a type, and a fraction or a text
        const int64_t type = at + 4 + 1 + page.number_at<uint8_t>(at + 4) + 4;
        const bool is_fraction = page.number_at<uint8_t>(type) == 1;
        return type + 1 - at + (is_fraction ? 8 : 1 + page.number_at<uint8_t>(type + 1));
    }
    if (is_among(of_text) || id == stage_labels_id) {
        constexpr int64_t most_labels = 64 * KiB;
        const int64_t texts = is_among(of_text) ? 1 : std::min(planes, most_labels);
        int64_t end = at;
        for (int64_t n = 0; n < texts && end < page.file().size(); ++n) {
            end += 4 + std::min<int64_t>(page.number_at<uint32_t>(end), KiB);
        }
        return end - at;
    }
    return id == colour_table_id ? 3 * 256 : 0;
}

// Ids of two bytes, each followed by a value for every plane, up to the id 0.
int64_t plane_settings_bytes(const PageTags& page, const StkList& list) {
    constexpr int most_lists = 16;
    constexpr uint32_t binning_id = 46;
    int64_t end = list.start;
    for (int n = 0; n < most_lists; ++n) {
        const uint32_t id = page.number_at<uint16_t>(end);
        const int64_t size = stk_value_bytes(page, id, end + 2, list.count);
        if (size == 0) {
            break;
        }
        end += 2 + size * (id == binning_id ? list.count : 1);
    }
    return end - list.start;
}

PrivateBlocks stk_blocks(const PageTags& first, int64_t /*page_count*/) {
    PrivateBlocks found{.owner = "MetaMorph"};
    const auto add = [&](std::string key, int64_t start, int64_t size) {
        if (start >= 8 && size > 0 && start + size <= first.file().size()) {
            found.blocks.push_back({.key = std::move(key), .range = {start, size}});
        }
    };
    const StkList planes = stk_list(first, planes_tag);
    const StkList settings = stk_list(first, settings_tag);
    const StkList plane_settings = stk_list(first, plane_settings_tag);
    add("UIC1", settings.start, 8 * settings.count);
    add("UIC2", planes.start, stk_plane_bytes * planes.count);
    add("UIC4", plane_settings.start, plane_settings_bytes(first, plane_settings));
    for (const auto& [id, at] : stk_settings(first)) {
        add(fmt::format("UIC1 value {} at {}", id, at), at,
            stk_value_bytes(first, id, at, planes.count));
    }
    return found;
}

bool is_stk(const PageTags& first) {
    return (first.has(settings_tag) || first.has(planes_tag)) && first.header().word == 4 &&
           !first.header().big_endian;
}

} // namespace

Dialect stk_dialect() {
    return {.name = "stk", .recognises = is_stk, .arrange = arrange_stk, .blocks = stk_blocks};
}

} // namespace dicer::tiff
