#pragma once

#include "core/dataset/dataset.h"
#include "core/dataset/entry.h"
#include "core/dataset/rest.h"

namespace dicer {

struct Plate;

// A file, folder or series whose headers have been parsed, once, and what it holds.
struct Container {
    std::string name; // for messages
    std::string format;
    std::vector<Entry> entries;
    // It has several arrays and no usual one, and --array has not named any.
    bool needs_choice = false;
    // Takes an entry's id, any other name that the format has for an array, or none for the usual
    // one. Empty if there is no such array. The dataset may outlive the container.
    std::function<std::optional<Dataset>(const std::string& id, size_t level)> open;
    // Lists what is left once the entries with these ids are proved. Without it, only a dataset
    // that brings its own inventory can pass --whole.
    std::function<void(const std::vector<std::string>& ids, Inventory& inventory)> take_inventory;
    std::vector<std::string> not_covered; // data that belongs to no entry
    std::vector<std::string> uncertain;   // as in a description, of every entry
    std::vector<std::string> notices;
    std::string incompleteness; // if not empty, why it cannot be a finished output
    int64_t held_bytes = 0;     // by what was parsed
    // Set for an output that was written with --keep.
    std::function<StoredRest()> rest;
    // Set if it says more of its plates than the entries' wells and fields do; see `plates_in`.
    std::function<std::vector<Plate>()> plates;
    bool is_plate = false; // by its very name, a pattern with wells, and so without --plate
};

// For a format that holds one array, with no name.
Container single_array(const std::string& name, std::string format,
                       std::function<Dataset(size_t level)> open);
// The same with one level.
Container single_array(const std::string& name, Dataset dataset);

// The entries that --array all takes.
std::vector<Entry> arrays_in(const Container& container);
// Those of their ids that --array can name.
std::vector<std::string> array_ids(const Container& container);

// Fails if there is no such array.
Dataset open_entry(const Container& container, const std::string& id, size_t level);
// Adds what the container holds beside the entries with these ids to what is not covered.
void note_left_out(Description& description, const Container& container,
                   const std::vector<std::string>& taken);
// Both steps, for an array that is read alone. Fails if the container needs a choice.
Dataset open_alone(const Container& container, const std::string& id, size_t level);
[[noreturn]] void fail_for_choice(const Container& container, bool may_take_all);

} // namespace dicer
