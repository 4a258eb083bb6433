#include "core/dataset/metadata_tree.h"

#include "core/array/text.h"

#include <algorithm>
#include <cmath>

namespace dicer {

void check_tree_depth(int depth) {
    if (depth > max_tree_depth) {
        fail("its metadata is nested past the limit of {} levels", max_tree_depth);
    }
}

Json tree_json(NamedValues items) {
    const bool is_list = !items.empty() && std::ranges::all_of(items, [](const auto& item) {
        return item.first.empty();
    });
    Json tree = is_list ? Json::array() : Json::object();
    for (size_t n = 0; n < items.size(); ++n) {
        auto& [name, value] = items[n];
        if (is_list) {
            tree.push_back(std::move(value));
            continue;
        }
        while (tree.contains(name)) {
            name += fmt::format(" {}", n);
        }
        tree[name] = std::move(value);
    }
    return tree;
}

Json real_json(double value) {
    return std::isfinite(value) ? Json(value) : Json(fmt::format("{}", value));
}

double number_at(const Json& tree, const char* key) {
    const Json& value = member(tree, key);
    return value.is_number() ? value.get<double>() : 0;
}

int64_t count_at(const Json& tree, const char* key) {
    const double value = number_at(tree, key);
    return value >= 0 && value <= UINT32_MAX ? static_cast<int64_t>(value) : 0;
}

bool flag_at(const Json& tree, const char* key) {
    return member(tree, key) == true || number_at(tree, key) != 0;
}

std::string text_at(const Json& tree, const char* key) {
    const Json& value = member(tree, key);
    return value.is_string() ? value.get<std::string>() : "";
}

std::vector<const Json*> tree_items(const Json& tree) {
    std::vector<const Json*> items;
    if (tree.is_array()) {
        for (const Json& item : tree) {
            items.push_back(&item);
        }
    } else if (tree.is_object()) {
        std::vector<std::string> names;
        for (const auto& item : tree.items()) {
            names.push_back(item.key());
        }
        std::ranges::sort(names, naturally_before);
        for (const std::string& name : names) {
            items.push_back(&tree.at(name));
        }
    }
    return items;
}

} // namespace dicer
