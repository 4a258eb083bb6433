#include "core/archive/vault_names.h"

#include "core/codec/hash.h"
#include "core/dataset/json.h"
#include "core/store/store.h"
#include "core/vault/vault_entry.h"

#include <algorithm>
#include <climits>

namespace dicer {
namespace {

constexpr size_t longest_ending = 16;
constexpr size_t short_hash_digits = 8;

std::string number_mark(int64_t number) { return number > 1 ? fmt::format("~{}", number) : ""; }

std::string hash_mark(std::string_view name) {
    Xxh3 hash;
    hash.update(bytes_of(name));
    return "~" + hash.text().substr(0, short_hash_digits);
}

// Never within a UTF-8 character.
std::string_view first_bytes(std::string_view name, size_t count) {
    while (count > 0 && count < name.size() && (name[count] & 0xC0) == 0x80) {
        --count;
    }
    return name.substr(0, count);
}

// Where "notes.txt" and "cells.ome.zarr" take a mark.
size_t ending_start(std::string_view name) {
    size_t start = name.rfind('.');
    if (start == 0 || start == std::string_view::npos || name.size() - start > longest_ending) {
        return name.size();
    }
    if (constexpr std::string_view inner = ".ome"; name.substr(0, start).ends_with(inner)) {
        start -= inner.size();
    }
    return start;
}

// A listing in XML cannot hold anything else.
std::string plain_text(std::string_view name) {
    std::string text(name);
    const bool is_text = is_utf8(text);
    std::ranges::replace_if(
        text, [&](unsigned char c) { return c < ' ' || (c > '~' && !is_text); }, '_');
    return text;
}

} // namespace

std::string FolderNames::fitted(std::string_view name, size_t room) const {
    std::string text = rules_.needs_plain_text ? plain_text(name) : std::string(name);
    if (text.size() > room) {
        return std::string(first_bytes(text, room - short_hash_digits - 1)) + hash_mark(name);
    }
    return text;
}

std::string FolderNames::copy_name(std::string_view name, int64_t number) const {
    const size_t start = ending_start(name);
    const std::string end = number_mark(number) + fitted(name.substr(start), NAME_MAX);
    return fitted(name.substr(0, start), NAME_MAX - end.size()) + end;
}

std::string FolderNames::output_stem(std::string_view name, int64_t number) const {
    const std::string mark = number_mark(number);
    return fitted(name, NAME_MAX - longest_ending - mark.size()) + mark;
}

int64_t FolderNames::reserve_copy(std::string_view name, int64_t least) {
    for (int64_t number = least;; ++number) {
        const std::string own = copy_name(name, number);
        if ((own == name || !in_source_.contains(hash_of(own))) &&
            taken_.insert(hash_of(own)).second) {
            return number;
        }
    }
}

int64_t FolderNames::reserve_output(std::string_view name, int64_t least) {
    for (int64_t number = least;; ++number) {
        const std::string stem = output_stem(name, number);
        std::vector<size_t> hashes;
        for (const std::string_view suffix : rules_.suffixes) {
            hashes.push_back(hash_of(stem + std::string(suffix)));
        }
        if (std::ranges::none_of(hashes, [&](size_t hash) {
                return taken_.contains(hash) || in_source_.contains(hash);
            })) {
            taken_.insert(hashes.begin(), hashes.end());
            return number;
        }
    }
}

std::string another_stored_name(const std::string& stored) {
    const std::string_view name = name_part(stored);
    const size_t start = ending_start(name);
    const std::string end = hash_mark(stored) + std::string(name.substr(start));
    return join_keys(std::string(folder_part(stored)),
                     std::string(first_bytes(name.substr(0, start), NAME_MAX - end.size())) + end);
}

} // namespace dicer
