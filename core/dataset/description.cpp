#include "core/dataset/description.h"

#include "core/array/text.h"

#include <algorithm>

namespace dicer {

void require_level(size_t level, size_t level_count) {
    if (level >= level_count) {
        fail("--level {}: the source has {} level(s), counted from 0", level, level_count);
    }
}

void for_each_file(const Description& description, const std::function<void(const Path&)>& visit) {
    std::ranges::for_each(description.files, visit);
    if (description.series_files) {
        std::ranges::for_each(*description.series_files, visit);
    }
}

void note_files(std::vector<Description>& known, const Description& array) {
    if (known.empty() || known.back().files != array.files ||
        known.back().series_files != array.series_files) {
        known.push_back({.files = array.files, .series_files = array.series_files});
    }
}

void keep_metadata(Description& description, const std::string& key, Json value) {
    // Escaping makes text longer, and the output's own metadata must stay within its limit.
    constexpr int64_t most_bytes = max_metadata_bytes / 4;
    if (value.empty() || (value.is_string() && value.get_ref<const std::string&>().empty())) {
        return;
    }
    if (std::ssize(json_text(value)) > most_bytes) {
        description.not_covered.push_back(
            fmt::format("its {}, which is past the limit of {}", key, size_text(most_bytes)));
        description.notices.push_back("the output will not keep " + description.not_covered.back());
        return;
    }
    Json all = description.metadata ? *description.metadata : Json::object();
    if (Json& known = all[key]; known.is_object() && value.is_object()) {
        known.update(value,
                     true); // as attributes that were added to those which an output recorded
    } else {
        known = std::move(value);
    }
    description.metadata = std::make_shared<const Json>(std::move(all));
}

void share_metadata(Description& description, const Description& file) {
    description.shared_metadata = file.metadata;
    std::ranges::copy(file.not_covered, std::back_inserter(description.not_covered));
    std::ranges::copy(file.uncertain, std::back_inserter(description.uncertain));
    std::ranges::copy(file.notices, std::back_inserter(description.notices));
}

Metadata merged(const Metadata& first, const Metadata& second) {
    if (!first || !second) {
        return first ? first : second;
    }
    Json all = *first;
    all.update(*second);
    return std::make_shared<const Json>(std::move(all));
}

} // namespace dicer
