#include "formats/output.h"

#include "core/array/text.h"

#include <array>

namespace dicer {

void refuse_options(const OutputOptions& options, std::string_view output) {
    const ChunkingOptions& chunking = options.chunking;
    const auto differs = [](const std::string& value, std::string_view harmless) {
        return !value.empty() && lower_case(value) != harmless;
    };
    const std::array<std::pair<std::string_view, bool>, 9> given{{
        {"--chunk", !chunking.chunk.empty()},
        {"--shard", differs(chunking.shard, "none")},
        {"--codec", differs(options.codec, "none")},
        {"--shuffle", differs(options.shuffle, "none")},
        {"--levels", differs(chunking.levels, "1")},
        {"--halve", !chunking.halve.empty()},
        {"--downsample", !chunking.downsample.empty()},
        {"--round", !chunking.round.empty()},
        {"--layout", !options.layout.empty()},
    }};
    for (const auto& [flag, is_given] : given) {
        if (is_given) {
            fail("{} does not apply to {}", flag, output);
        }
    }
}

void refuse_union(const ElementType& type, std::string_view format) {
    if (is_union(type)) {
        fail("{} cannot hold the union {}; write .bin or .zarr, or make it plain with "
             "--fill-missing",
             format, type_name(type));
    }
}

} // namespace dicer
