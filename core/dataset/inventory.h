// Coverage is subtraction. A format starts from all that a source holds, takes away what has been
// compared, parsed or found in the output, and lists the rest. So what it does not understand fails
// a proof with no code written for it.
#pragma once

#include "core/dataset/description.h"

#include <map>
#include <memory>
#include <set>

namespace dicer {

// The metadata that an output holds, to be looked up by its keys.
class HeldMetadata {
public:
    using Keys = std::vector<std::string>;
    static constexpr size_t any_array = SIZE_MAX;

    // Of the output's counterpart to the source's `array`-th compared array.
    void add(size_t array, const Metadata& metadata);
    // With that array, or with the first, which has what all share.
    bool has(size_t array, const Keys& keys, const Json& value) const;

    // The top keys of `metadata` under which something is not held.
    std::vector<std::string> lacks(size_t array, const Json& metadata) const;
    // The same metadata, for a source that calls the `array`-th compared array its first.
    HeldMetadata from(size_t array) const;

private:
    void add_below(size_t array, Keys& keys, const Json& value);
    bool has_below(size_t array, Keys& keys, const Json& value) const;

    using Arrays = std::map<std::string, std::set<size_t>>; // by a hash of the keys and the value
    std::shared_ptr<Arrays> arrays_ = std::make_shared<Arrays>();
    size_t first_ = 0;
};

// What is left of a source once all that is proved has been taken away.
class Inventory {
public:
    explicit Inventory(const HeldMetadata& output) : held(output) {}

    // Pixels, arrays and bytes that dicer cannot account for, which fail --whole.
    void add_data(const std::string& what) { add(data_, what); }
    // Metadata, notes and the leftovers of edits, which fail only --strict.
    void add_note(const std::string& what) { add(notes_, what); }
    // A file that belongs to no array: litter, a note or data, as far as its name tells.
    void add_stray(const std::string& path);
    // What a record of dicer's says that it kept of its own source.
    void add_unless_held(size_t array, const Json& record, const std::string& owner);
    // What `take` finds in files of their own, which hold only the `array`-th compared array.
    void add_part(size_t array, const TakeInventory& take);

    // The first few of each, and a count of the rest.
    std::vector<std::string> data() const { return listed(data_); }
    std::vector<std::string> notes() const { return listed(notes_); }

    const HeldMetadata& held;

private:
    struct List {
        std::vector<std::string> first;
        int64_t more = 0;
    };
    static void add(List& list, const std::string& what);
    static std::vector<std::string> listed(const List& list);

    List data_;
    List notes_;
};

// Such as .DS_Store, which nobody would miss.
bool is_litter(const Path& path);
// Text of the kinds that people keep beside their data.
bool is_note_file(const Path& path);

} // namespace dicer
