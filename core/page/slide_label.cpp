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

} // namespace

bool may_show_slide_label(const Entry& entry, const Description& image, const Path& file) {
    constexpr int64_t most_samples = 4;
    const auto plane = plane_extents(image.info);
    if (!plane || image.info.is_labels) {
        return false;
    }
    const int64_t samples = element_count(image.info.shape) / plane->first / plane->second;
    if (samples > most_samples) {
        return false; // a stack is no photograph
    }
    const bool has_colours = samples >= 3;
    const bool has_bytes = image.info.type.bytes == 1;
    if ((has_colours || has_bytes) &&
        (has_label_word(entry.name) || has_label_word(image.info.name))) {
        return true;
    }
    if (has_bytes && image.dialect.empty() && image.metadata && mentions_label(*image.metadata)) {
        return true;
    }
    return has_colours && has_label_word(file.filename().native()); // a grey one is a mask
}

} // namespace dicer
