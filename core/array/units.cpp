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
    {"picosecond", 0, "ps"},
    {"nanosecond", 0, "ns"},
    {"microsecond", 0, "\u00b5s us \u03bcs usec"},
    {"millisecond", 0, "ms msec"},
    {"second", 0, "s sec"},
    {"minute", 0, "min"},
    {"hour", 0, "h hr"},
    {"day", 0, "d"},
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

std::string_view unit_symbol(std::string_view unit) {
    const auto* found = std::ranges::find(units, unit, &Unit::name);
    return found == units.end() ? "" : found->spellings.substr(0, found->spellings.find(' '));
}

} // namespace dicer
