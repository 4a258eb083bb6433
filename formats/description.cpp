#include "formats/description.h"

#include "core/array/text.h"

#include <algorithm>

namespace dicer {
namespace {

std::string listing(std::vector<std::string> arrays) {
    constexpr size_t most = 40;
    if (arrays.size() > most) {
        arrays[most] = fmt::format("and {} more (see `dicer info`)", arrays.size() - most);
        arrays.resize(most + 1);
    }
    return join(arrays);
}

} // namespace

Ambiguous::Ambiguous(std::string_view name, std::string format_name, std::vector<std::string> names)
    : Error(fmt::format("{} holds {} arrays; choose one with --array, or give --array all: {}",
                        name, names.size(), listing(names))),
      format(std::move(format_name)), arrays(std::move(names)) {}

size_t choose_array(std::string_view name, const std::string& format,
                    const std::vector<std::string>& arrays, const std::string& wanted) {
    if (arrays.empty()) {
        damaged("{} holds no array", name);
    }
    if (wanted.empty() && arrays.size() > 1) {
        throw Ambiguous(name, format, arrays);
    }
    const auto found = wanted.empty() ? arrays.begin() : std::ranges::find(arrays, wanted);
    if (found == arrays.end()) {
        fail("{} has no array '{}'; it has {}", name, wanted, listing(arrays));
    }
    return static_cast<size_t>(found - arrays.begin());
}

void note_other_arrays(Description& description, std::string_view chosen) {
    description.parts = description.arrays;
    for (const std::string& array : description.arrays) {
        if (array != chosen) {
            description.not_covered.push_back("array " + array);
        }
    }
}

size_t choose_level(const OpenOptions& options, size_t level_count) {
    const auto level = options.level.empty() ? 0 : to_number<size_t>(options.level);
    if (!level || *level >= level_count) {
        fail("--level {}: the source has {} level(s), counted from 0", options.level, level_count);
    }
    return *level;
}

void require_single_array(std::string_view name, const OpenOptions& options) {
    if (!options.array.empty() && options.array != "0") {
        fail("{} holds one array, with no name; leave out --array", name);
    }
    choose_level(options, 1);
}

void for_each_file(const Description& description, const std::function<void(const Path&)>& visit) {
    std::ranges::for_each(description.files, visit);
    if (description.members) {
        std::ranges::for_each(*description.members, visit);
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
    all[key] = std::move(value);
    description.metadata = std::make_shared<const Json>(std::move(all));
}

} // namespace dicer
