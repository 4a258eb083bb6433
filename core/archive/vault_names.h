// Chooses names in one folder of a vault, so that no two things ever get the same.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <unordered_set>
#include <vector>

namespace dicer {

struct NamingRules {
    std::vector<std::string_view> suffixes; // that an output may get
    bool needs_plain_text = false;          // as the keys of an object store do
};

// The answers depend only on the order of the calls, so processes that share a run agree on them.
class FolderNames {
public:
    explicit FolderNames(const NamingRules& rules) : rules_(rules) {}

    // A name that the vault has, or that its manifest records.
    void take(std::string_view name) { taken_.insert(hash_of(name)); }
    void release(std::string_view name) { taken_.erase(hash_of(name)); }
    // A name in the source's folder, which only that file or folder may have.
    void keep_for_its_owner(std::string_view name) { in_source_.insert(hash_of(name)); }

    // Each takes the first free number from `least` on, and returns it.
    int64_t reserve_copy(std::string_view name, int64_t least);
    int64_t reserve_output(std::string_view name, int64_t least);

    // "notes.txt", and then "notes~2.txt".
    std::string copy_name(std::string_view name, int64_t number) const;
    // "a.tif", and then "a.tif~2". It leaves room for any of the suffixes.
    std::string output_stem(std::string_view name, int64_t number) const;

private:
    // Two names with one hash only cost one of them its number.
    static size_t hash_of(std::string_view name) { return std::hash<std::string_view>()(name); }
    std::string fitted(std::string_view name, size_t room) const;

    const NamingRules& rules_;
    std::unordered_set<size_t> taken_;
    std::unordered_set<size_t> in_source_;
};

// For a name that turns out to be taken all the same, as where letter case does not count.
std::string another_stored_name(const std::string& stored);

} // namespace dicer
