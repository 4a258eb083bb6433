// MetaMorph's and ImageXpress's MetaSeries: each page's description is XML of named properties.
#include "core/array/text.h"
#include "formats/tiff/dialects/dialects.h"

#include <pugixml.hpp>

#include <algorithm>
#include <chrono>
#include <cmath>
#include <map>
#include <optional>
#include <set>

namespace dicer::tiff {
namespace {

using MetaProperties = std::map<std::string, std::string>;

MetaProperties meta_properties(const PageTags& page) {
    const std::string text = page.text(TIFFTAG_IMAGEDESCRIPTION, max_metadata_bytes);
    pugi::xml_document xml;
    xml.load_buffer(text.data(), text.size(), pugi::parse_default,
                    is_utf8(text) ? pugi::encoding_utf8 : pugi::encoding_latin1);
    MetaProperties properties;
    for (const pugi::xml_node property : xml.document_element().child("PlaneInfo").children()) {
        properties.emplace(property.attribute("id").value(), property.attribute("value").value());
    }
    return properties;
}

double meta_number(const std::string& text) { return to_number<double>(text).value_or(0); }

// From "20240422 09:57:39.375", since the year 2000.
double meta_seconds(const std::string& text) {
    const std::vector<std::string> halves = split(text, ' ');
    const std::vector<std::string> clock = split(halves.back(), ':');
    const auto date = to_number<uint32_t>(halves[0]);
    if (!date || clock.size() != 3) {
        return 0;
    }
    const std::chrono::year_month_day day{std::chrono::year(static_cast<int16_t>(*date / 10000)),
                                          std::chrono::month(*date / 100 % 100),
                                          std::chrono::day(*date % 100)};
    const std::chrono::duration<double> midnight =
        std::chrono::sys_days(day) - std::chrono::sys_days(std::chrono::year(2000) / 1 / 1);
    return midnight.count() + 3600 * meta_number(clock[0]) + 60 * meta_number(clock[1]) +
           meta_number(clock[2]);
}

// The pages are channels if each has its own illumination. With one for all, they are depths if
// the focus moves on evenly, and times if it stays. Anything else is left unnamed.
void name_meta_axis(TiffStack& stack, const PageTags& first) {
    constexpr double same_depth = 0.05; // micrometres
    std::vector<std::string> lights;
    std::vector<double> depths;
    std::vector<double> times;
    for (const TiffPage& page : stack.pages) {
        MetaProperties properties = meta_properties(first.at(page.directory));
        lights.push_back(properties["_IllumSetting_"]);
        depths.push_back(meta_number(properties["z-position"]));
        times.push_back(meta_seconds(properties["acquisition-time-local"]));
    }
    const size_t light_count = std::set(lights.begin(), lights.end()).size();
    Axis& axis = stack.axes[0];
    if (light_count > 1) {
        stack.channels = light_count == lights.size() ? lights : std::vector<std::string>{};
        axis.name = stack.channels.empty() ? "" : "c";
        return;
    }
    const auto steps = static_cast<double>(lights.size() - 1);
    const double z_step = (depths.back() - depths[0]) / steps;
    const bool moves_on = std::ranges::adjacent_find(depths, [&](double before, double after) {
                              return std::abs(after - before - z_step) > std::abs(z_step) / 2;
                          }) == depths.end();
    if (moves_on && std::abs(z_step) >= same_depth) {
        axis.name = "z";
        calibrate_from_float(axis, std::abs(z_step), "um");
    } else if (std::abs(z_step) < same_depth && times.back() > times[0]) {
        axis.name = "t";
        // Its clock counts milliseconds.
        calibrate_computed(axis, std::round((times.back() - times[0]) * 1e3) / 1e3 / steps, "s");
    }
}

bool arrange_meta_series(TiffStack& stack, const PageTags& first,
                         const std::vector<TiffPage>& /*pages*/) {
    MetaProperties properties = meta_properties(first);
    if (properties["spatial-calibration-state"] == "on") {
        const std::string& unit = properties["spatial-calibration-units"];
        calibrate(stack.x, meta_number(properties["spatial-calibration-x"]), unit);
        calibrate(stack.y, meta_number(properties["spatial-calibration-y"]), unit);
    }
    stack.channels = {properties["_IllumSetting_"]};
    if (stack.pages.size() > 1) {
        name_meta_axis(stack, first);
    }
    return true;
}

// The file ends in a mark and the offset of a last block, which starts with the same mark.
PrivateBlocks meta_series_blocks(const PageTags& first, int64_t /*page_count*/) {
    constexpr uint32_t mark = 0x00ff00ff;
    const int64_t size = first.file().size();
    const int64_t start = first.number_at<uint32_t>(size - 4);
    if (first.number_at<uint32_t>(size - 8) != mark || first.number_at<uint32_t>(start) != mark) {
        return {};
    }
    return {.owner = "MetaMorph", .blocks = {{"trailer", {start, size - start}}}};
}

bool is_meta_series(const PageTags& first) {
    return first.text(TIFFTAG_SOFTWARE, KiB).starts_with("MetaSeries") &&
           first.text(TIFFTAG_IMAGEDESCRIPTION, KiB).starts_with("<MetaData>");
}

} // namespace

Dialect meta_series_dialect() {
    return {.name = "metaseries",
            .recognises = is_meta_series,
            .arrange = arrange_meta_series,
            .blocks = meta_series_blocks};
}

} // namespace dicer::tiff
