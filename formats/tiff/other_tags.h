#pragma once

#include "core/dataset/json.h"
#include "formats/tiff/page_tags.h"
#include "formats/tiff/tiff_stack.h"

namespace dicer::tiff {

inline constexpr int64_t most_tag_bytes = 2 * MiB;

// Whether a tag only says how the pixels are stored, or where other directories are.
bool is_storage_tag(const RawTag& tag);

// The page's other tags but its description, by number: a palette, a vendor's records, and
// so on.
Json other_tags(const PageTags& page);
// By their directories, the tags and descriptions in which the stack's later pages and its copies
// differ from its first page. Empty if they are too many.
Json later_page_tags(const TiffStack& stack, const PageTags& first);
// As `tag_json`, but in UTF-8 where an instrument is known to write Latin-1.
Json kept_value(const File& file, const TiffHeader& header, const RawTag& tag);

// Those of them that say what the values and the positions stand for.
Json intensity_tags(const Json& tags);
Json orientation_tags(const Json& tags);
// Whether GDAL would read a strip or tile that was left out as anything but 0.
bool has_own_fill(const Json& tags);

} // namespace dicer::tiff
