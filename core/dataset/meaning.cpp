#include "core/dataset/meaning.h"

#include "core/array/text.h"

#include <algorithm>
#include <array>
#include <string_view>

namespace dicer {
namespace {

// Of netCDF's CF, NeXus, NWB, NIfTI and DICOM, and their plain forms, in lower case.
constexpr std::array<std::string_view, 7> factor_names{
    "scale_factor", "scaling_factor", "conversion", "scl_slope", "rescaleslope", "slope", "gain"};
constexpr std::array<std::string_view, 4> addend_names{"add_offset", "scl_inter",
                                                       "rescaleintercept", "intercept"};

void add_terms(Json& meaning, const char* part, const Json& terms) {
    if (!terms.empty()) {
        meaning[part].update(terms);
    }
}

} // namespace

void add_intensity_scaling(Description& description, const Json& terms) {
    add_terms(description.meaning, "intensity", terms);
}

void add_orientation(Description& description, const Json& terms) {
    add_terms(description.meaning, "orientation", terms);
}

const Json& intensity_scaling(const Description& description) {
    return member(description.meaning, "intensity");
}

const Json& orientation(const Description& description) {
    return member(description.meaning, "orientation");
}

Json scaling_attributes(const Json& attributes) {
    Json terms;
    bool has_factor = false;
    for (const auto& [key, value] : attributes.items()) {
        const std::string name = lower_case(key);
        const Json& term = value.is_array() && value.size() == 1 ? value[0] : value;
        if (term.is_object()) {
            continue;
        }
        const bool is_factor = std::ranges::count(factor_names, name) > 0;
        has_factor = has_factor || is_factor;
        if ((is_factor && term != 1) || (std::ranges::count(addend_names, name) > 0 && term != 0)) {
            terms[key] = term;
        }
    }
    // By itself, this word more often stands for a position.
    if (const Json& offset = member(attributes, "offset");
        has_factor && offset.is_number() && offset != 0) {
        terms["offset"] = offset;
    }
    return terms;
}

} // namespace dicer
