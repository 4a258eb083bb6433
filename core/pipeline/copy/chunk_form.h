// What a reader must know to decode an array's stored chunks, in no format's own words.
#pragma once

#include "core/array/value.h"
#include "core/codec/codec.h"
#include "core/codec/filter.h"

#include <map>
#include <optional>
#include <string>
#include <vector>

namespace dicer {

// A filter, with the settings that decoding does not need and metadata states all the same.
struct CodecStep {
    Filter filter;
    int level = 1;
    std::string blosc_compressor = "lz4";
    Shuffle blosc_shuffle = Shuffle::none; // of elements as wide as the filter's
    bool has_zstd_checksum = false;
};

struct ChunkForm {
    Shape chunk;
    AxisOrder order; // how the axes are nested within a chunk
    bool big_endian = false;
    std::vector<CodecStep> steps; // in the order of encoding
    Value fill;                   // that an absent chunk stands for
    // In place of the steps, the name of a compression that only the source's format describes.
    std::string other_codec;
    // From a TIFF, the tags that decoding depends on.
    std::map<int, std::vector<double>> tiff_tags;
    bool is_sparse = false;   // it is known that some chunks are absent
    int64_t largest_size = 0; // of a stored chunk, if that is known

    int64_t chunk_bytes() const { return element_count(chunk) * std::ssize(fill); }
};

// Whether one description would do for both.
bool decode_alike(const ChunkForm& a, const ChunkForm& b);
// Axes along which a chunk has one element can be nested anywhere.
bool is_nested_as(const ChunkForm& form, const AxisOrder& order);

std::vector<Filter> filters_in(const std::vector<CodecStep>& steps);
std::string step_name(const CodecStep& step);
// Empty unless dicer's own encoder could have written such chunks, but for their settings.
std::optional<Codec> codec_of(const ChunkForm& form);
// "shuffle+zlib".
std::string steps_text(const ChunkForm& form);

} // namespace dicer
