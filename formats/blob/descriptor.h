#pragma once

#include "core/array/axis_syntax.h"
#include "core/array/pyramid.h"
#include "core/array/value.h"
#include "core/system/file.h"
#include "formats/blob/blob_layout.h"

namespace dicer::blob {

inline constexpr int blob_version = 1;

struct BlobLevel {
    Shape shape; // that the layout arranges
    BlobLayout layout;
    int64_t offset = 0;          // in bytes, as is the next
    int64_t selector_offset = 0; // only for a union
};

// What a descriptor says.
struct Blob {
    Path storage;
    int64_t storage_bytes = 0;
    ArrayInfo info;
    bool big_endian = false;
    Value fill;
    std::vector<BlobLevel> levels;
    Pyramid pyramid;
    bool is_view = false;
    bool is_sliced = false;
    // For a slice of a padded layout, which strides cannot express: the part of level 0 that shows.
    std::vector<Range> window;
};

// `path` is a descriptor, or the storage beside one.
bool has_descriptor(const Path& path);
Path descriptor_path(const Path& path);
bool is_view(const Path& path);
Blob read_descriptor(const Path& path);

// A key of its descriptor that dicer would not have written; empty if there is none.
std::string added_to_descriptor(const Path& path);

// `storage` is the name to record for it.
std::string descriptor_text(const Blob& blob, const Path& storage);

// Gives the levels their offsets and the blob its size: all payloads, and then all selectors.
void assign_offsets(Blob& blob, int64_t start);

ArrayInfo level_info(const Blob& blob, size_t level);

} // namespace dicer::blob
