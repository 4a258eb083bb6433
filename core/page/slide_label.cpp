#include "core/page/slide_label.h"

#include "core/array/text.h"
#include "core/picture/thumbnail.h"

#include <algorithm>
#include <array>
#include <cctype>
#include <string>
#include <string_view>

namespace dicer {
namespace {

constexpr auto label_words =
    std::to_array<std::string_view>({"label", "macro", "overview", "barcode", "slidepreview",
                                     "slidelabel", "labelimage", "macroimage"});

bool has_label_word(std::string_view text) {
    const auto is_letter = [](unsigned char c) { return std::isalpha(c) != 0; };
    for (const auto* start = text.begin(); start != text.end();) {
        const auto* end = std::find_if_not(start, text.end(), is_letter);
        if (std::ranges::count(label_words, lower_case({start, end})) > 0) {
            return true;
        }
        start = std::find_if(end, text.end(), is_letter);
    }
    return false;
}

// A long text, such as a scanner's XML, speaks of other images too.
bool mentions_label(const Json& value) {
    constexpr size_t longest_title = 256;
    if (value.is_string()) {
        const auto& text = value.get_ref<const std::string&>();
        return text.size() <= longest_title && has_label_word(text);
    }
    return value.is_structured() && std::any_of(value.begin(), value.end(), mentions_label);
}

// 0 for what is no photograph, such as a stack, a mask or a fluorescence image of 16 bits.
int64_t photograph_samples(const ArrayInfo& info) {
    const auto plane = plane_extents(info);
    if (!plane || info.is_labels) {
        return 0;
    }
    const int64_t samples = element_count(info.shape) / plane->first / plane->second;
    const bool is_grey = samples == 1 && info.type.bytes == 1;
    return is_grey || samples == 3 || samples == 4 ? samples : 0;
}

} // namespace

bool is_named_as_slide_label(const Entry& entry, const ArrayInfo& info) {
    return entry.role == Role::slide_photo ||
           ((has_label_word(entry.name) || has_label_word(info.name)) &&
            photograph_samples(info) > 0);
}

bool may_show_slide_label(const Entry& entry, const Description& image, const Path& file) {
    if (is_named_as_slide_label(entry, image.info)) {
        return true;
    }
    const int64_t samples = photograph_samples(image.info);
    if (samples == 0 || !image.dialect.empty()) { // whose reader knows its labels
        return false;
    }
    if (image.info.type.bytes == 1 && image.metadata && mentions_label(*image.metadata)) {
        return true;
    }
    // A grey one is a mask, and one with a pyramid is the scan that the label belongs to.
    return samples > 1 && image.levels.size() < 2 && has_label_word(file.filename().native());
}

} // namespace dicer
