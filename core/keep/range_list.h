#pragma once

#include "core/dataset/dataset.h"
#include "core/keep/source_files.h"

#include <map>
#include <unordered_map>

namespace dicer {

// What a `RangeList` holds, beside its table of files.
inline constexpr int64_t range_list_bytes = 5 * MiB;

struct PlacedRange {
    size_t file = 0;
    int64_t offset = 0;
    int64_t size = 0;
    std::optional<FromArray> mapped; // empty if it is compressed
};

// Where the elements of a source's arrays lie, in the order of its files and their bytes. There may
// be millions of ranges, so they are sorted through a temporary file.
class RangeList {
public:
    struct Wanted {
        bool mapped = false;
        bool compressed = false;
    };

    RangeList(const std::vector<SourceFile>& files, Wanted wanted, Path spill_folder);

    // `array` is what the output calls it. All are added before the first is taken.
    void add(const std::string& array, const Dataset& dataset);
    // Ranges do not overlap, and those that continue each other come as one.
    std::optional<PlacedRange> take();

private:
    struct Record {
        uint32_t file;
        uint32_t form; // 0 if it is compressed
        int64_t offset;
        int64_t size;
        int64_t corner; // its number in the array
    };
    // A sorted stretch of the temporary file.
    struct Run {
        int64_t next = 0;
        int64_t end = 0;
        std::vector<Record> read; // the first one last
    };
    struct Form {
        FromArray part;
        Shape array_shape;
    };

    void store(const Record& record);
    void spill();
    void advance(size_t run);
    std::optional<PlacedRange> take_smallest();

    const std::vector<SourceFile>& files_;
    Wanted wanted_;
    Path spill_folder_;
    std::unordered_map<std::string, uint32_t> file_numbers_;
    std::vector<Form> forms_{1};
    std::vector<Record> unsorted_;
    std::optional<File> spill_;
    std::vector<Run> runs_;
    std::multimap<std::pair<uint32_t, int64_t>, size_t> heads_; // each run, by its next record
    bool is_sorted_ = false;
    std::optional<PlacedRange> ahead_;
};

} // namespace dicer
