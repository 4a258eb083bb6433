// The walk through a file's elements (DICOM PS3.5, section 7, and PS3.10, section 7).
#pragma once

#include "core/dataset/byte_ledger.h"
#include "formats/dicom/attributes.h"

#include <memory>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

namespace dicer::dicom {

inline constexpr int64_t max_frames = int64_t{1} << 20;
inline constexpr int64_t item_header_bytes = 8;

// An item of compressed pixel data, with its header.
struct Fragment {
    ByteRange item;
    bool starts_picture = false; // with the mark of JPEG, JPEG-LS or JPEG 2000
};

struct PixelData {
    ByteRange range; // as much as the file has of the value, or of its fragments
    bool is_float = false;
    bool is_words = false; // big-endian OW: 16-bit words, whatever the size of a sample
    bool is_encapsulated = false;
    bool is_cut = false;
    bool ends_with_picture = false; // its last fragment has the end mark of JPEG and its like
    std::vector<Fragment> fragments;
};

struct DataSet {
    std::string name;
    // What the offsets refer to: the file, or its inflated data set. Null once it has been closed.
    std::shared_ptr<const File> contents;
    std::optional<int64_t> deflated_from;
    bool big_endian = false;
    Attributes attributes; // with the shared functional groups
    std::vector<Attributes> per_frame;
    std::optional<PixelData> pixels;
    bool is_directory = false;        // a DICOMDIR
    int64_t parsed_bytes = 0;         // up to the end of the last element
    std::set<std::string> other_data; // what it holds beside its pixels that is no mere metadata

    int64_t held_bytes() const;
};

// Whether the file has the mark behind its preamble.
bool has_dicom_mark(std::string_view head);
// Whether it starts with elements, as files without a preamble do.
bool starts_with_elements(std::string_view head);

DataSet read_data_set(File file, const Path& spill_folder);
// Its `contents`, opened again if need be.
std::shared_ptr<const File> contents_of(const DataSet& set, const Path& spill_folder);

} // namespace dicer::dicom
