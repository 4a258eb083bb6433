#include "core/array/units.h"

#include "core/array/text.h"

#include <algorithm>
#include <array>

namespace dicer {
namespace {

struct Unit {
    std::string_view name;
    double meters;              // 0 for units of time
    std::string_view spellings; // the first is its symbol
    double seconds = 0;
};

// The micro and angstrom signs each have two code points, and ImageJ escapes them or uses Latin-1.
constexpr std::array<Unit, 19> units{{
    {"", 0, "pixel pixels px none"},
    {"picometer", 1e-12, "pm picometre"},
    {"angstrom", 1e-10, "\u00c5 a \xc5 \\u00c5 \u212b \u00e5 \u00e5ngstr\u00f6m"},
    {"nanometer", 1e-9, "nm nanometre"},
    {"micrometer", 1e-6, "\u00b5m um \xb5m \\u00b5m \\u03bcm \u03bcm micron micrometre"},
    {"millimeter", 1e-3, "mm millimetre"},
    {"centimeter", 1e-2, "cm centimetre"},
    {"meter", 1, "m metre"},
    {"kilometer", 1e3, "km kilometre"},
    {"inch", 0.0254, "in inches"},
    {"foot", 0.3048, "ft feet"},
    {"picosecond", 0, "ps", 1e-12},
    {"nanosecond", 0, "ns", 1e-9},
    {"microsecond", 0, "\u00b5s us \u03bcs usec", 1e-6},
    {"millisecond", 0, "ms msec", 1e-3},
    {"second", 0, "s sec", 1},
    {"minute", 0, "min", 60},
    {"hour", 0, "h hr", 3600},
    {"day", 0, "d", 86400},
}};

} // namespace

std::string standard_unit(std::string_view spelling) {
    spelling = trimmed(spelling);
    // Mega and peta, which a change of case would turn into milli and pico.
    if (spelling == "Mm" || spelling == "Ms" || spelling == "Pm" || spelling == "Ps") {
        return std::string(spelling);
    }
    const std::string lower = lower_case(spelling);
    for (const Unit& unit : units) {
        std::vector<std::string> forms = split(unit.spellings, ' ');
        forms.emplace_back(unit.name);
        if (std::ranges::any_of(forms, [&](const std::string& form) {
                return lower == form || (form.size() > 2 && lower == form + "s");
            })) {
            return std::string(unit.name);
        }
    }
    return std::string(spelling);
}

std::optional<double> unit_in_meters(std::string_view unit) {
    const auto* found = std::ranges::find(units, unit, &Unit::name);
    return found != units.end() && found->meters > 0 ? std::optional(found->meters) : std::nullopt;
}

std::optional<double> in_other_unit(double value, std::string_view from, std::string_view to) {
    if (from == to) {
        return value;
    }
    const auto* given = std::ranges::find(units, from, &Unit::name);
    const auto* wanted = std::ranges::find(units, to, &Unit::name);
    for (const auto size : {&Unit::meters, &Unit::seconds}) {
        if (given != units.end() && wanted != units.end() && given->*size > 0 &&
            wanted->*size > 0) {
            // The last digits are the ratio's rounding, and would show in 1.2 mm.
            return to_number<double>(
                fmt::format("{:.15g}", value * (given->*size / wanted->*size)));
        }
    }
    return std::nullopt;
}

std::string_view unit_symbol(std::string_view unit) {
    const auto* found = std::ranges::find(units, unit, &Unit::name);
    return found == units.end() ? "" : found->spellings.substr(0, found->spellings.find(' '));
}

} // namespace dicer
