#include "core/dataset/inventory.h"

#include "core/array/text.h"
#include "core/codec/hash.h"

#include <algorithm>
#include <array>

namespace dicer {
namespace {

constexpr size_t most_listed = 20;

std::string hash_of(const HeldMetadata::Keys& keys, const Json& value) {
    Xxh3 hash;
    hash.update(bytes_of(ascii_json(keys)));
    hash.update(bytes_of(ascii_json(value)));
    return hash.text();
}

bool is_branch(const Json& value) { return value.is_object() && !value.empty(); }

} // namespace

void HeldMetadata::add_below(size_t array, Keys& keys, const Json& value) {
    if (!is_branch(value)) {
        (*arrays_)[hash_of(keys, value)].insert(array);
        return;
    }
    for (const auto& [key, inner] : value.items()) {
        keys.push_back(key);
        add_below(array, keys, inner);
        keys.pop_back();
    }
}

void HeldMetadata::add(size_t array, const Metadata& metadata) {
    if (Keys keys; metadata) {
        add_below(array, keys, *metadata);
    }
}

bool HeldMetadata::has_below(size_t array, Keys& keys, const Json& value) const {
    if (!is_branch(value)) {
        const auto found = arrays_->find(hash_of(keys, value));
        return found != arrays_->end() &&
               (array == any_array || found->second.contains(first_ + array) ||
                found->second.contains(0));
    }
    bool has_all = true;
    for (const auto& [key, inner] : value.items()) {
        keys.push_back(key);
        has_all = has_all && has_below(array, keys, inner);
        keys.pop_back();
    }
    return has_all;
}

bool HeldMetadata::has(size_t array, const Keys& keys, const Json& value) const {
    Keys path = keys;
    return has_below(array, path, value);
}

std::vector<std::string> HeldMetadata::lacks(size_t array, const Json& metadata) const {
    std::vector<std::string> missing;
    for (const auto& [key, value] : metadata.items()) {
        if (!has(array, {key}, value)) {
            missing.push_back(key);
        }
    }
    return missing;
}

HeldMetadata HeldMetadata::from(size_t array) const {
    HeldMetadata later = *this;
    later.first_ += array;
    return later;
}

void Inventory::add(List& list, const std::string& what) {
    if (std::ranges::count(list.first, what) > 0) {
        return;
    }
    if (list.first.size() < most_listed) {
        list.first.push_back(what);
    } else {
        ++list.more;
    }
}

std::vector<std::string> Inventory::listed(const List& list) {
    std::vector<std::string> all = list.first;
    if (list.more > 0) {
        all.push_back(fmt::format("{} more of this kind", list.more));
    }
    return all;
}

void Inventory::add_stray(const std::string& path) {
    if (!is_litter(path)) {
        add(is_note_file(path) ? notes_ : data_, path);
    }
}

void Inventory::add_unless_held(size_t array, const Json& record, const std::string& owner) {
    for (const std::string& key : held.lacks(array, member(record, "source"))) {
        add_note(fmt::format("the {} in the record of {}", key, owner));
    }
}

void Inventory::add_part(size_t array, const TakeInventory& take) {
    const HeldMetadata own = held.from(array);
    Inventory part(own);
    take(part);
    for (const auto list : {&Inventory::data_, &Inventory::notes_}) {
        for (const std::string& what : (part.*list).first) {
            add(this->*list, what);
        }
        (this->*list).more += (part.*list).more;
    }
}

bool is_litter(const Path& path) {
    const std::string name = lower_case(path.filename().string());
    return name == ".ds_store" || name == "thumbs.db" || name == "desktop.ini" ||
           name == ".directory";
}

bool is_note_file(const Path& path) {
    constexpr std::array<std::string_view, 10> endings{".txt", ".md",   ".log", ".csv", ".json",
                                                       ".xml", ".yaml", ".yml", ".ini", ".db"};
    // macOS keeps a file's extended attributes in ._NAME.
    return std::ranges::count(endings, lower_case(path.extension().string())) > 0 ||
           path.filename().string().starts_with("._");
}

} // namespace dicer
