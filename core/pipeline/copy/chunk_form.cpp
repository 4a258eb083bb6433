#include "core/pipeline/copy/chunk_form.h"

#include "core/array/text.h"

#include <algorithm>
#include <span>
#include <tuple>

namespace dicer {
namespace {

bool is_same_step(const CodecStep& a, const CodecStep& b) {
    const auto essence = [](const CodecStep& step) {
        const Filter& filter = step.filter;
        const bool describes_itself = filter.kind == Filter::blosc;
        return std::tuple(filter.kind, describes_itself ? 0 : filter.width, filter.block,
                          filter.distance, filter.kind == Filter::delta && filter.big_endian,
                          describes_itself ? step.blosc_compressor : "");
    };
    return essence(a) == essence(b);
}

} // namespace

bool decode_alike(const ChunkForm& a, const ChunkForm& b) {
    return a.chunk == b.chunk && is_nested_as(a, b.order) && a.big_endian == b.big_endian &&
           std::ranges::equal(a.steps, b.steps, is_same_step) && a.fill == b.fill &&
           a.other_codec == b.other_codec && a.tiff_tags == b.tiff_tags;
}

bool is_nested_as(const ChunkForm& form, const AxisOrder& order) {
    const auto long_axes = [&](AxisOrder axes) {
        std::erase_if(axes, [&](size_t d) { return form.chunk[d] == 1; });
        return axes;
    };
    return long_axes(form.order) == long_axes(order);
}

std::vector<Filter> filters_in(const std::vector<CodecStep>& steps) {
    std::vector<Filter> filters;
    filters.reserve(steps.size());
    for (const CodecStep& step : steps) {
        filters.push_back(step.filter);
    }
    return filters;
}

std::string step_name(const CodecStep& step) {
    switch (step.filter.kind) {
    case Filter::crc32c:
        return "crc32c";
    case Filter::fletcher32:
        return "fletcher32";
    case Filter::gzip:
        return "gzip";
    case Filter::zlib:
        return "zlib";
    case Filter::zstd:
        return "zstd";
    case Filter::blosc:
        return "blosc-" + step.blosc_compressor;
    case Filter::bzip2:
        return "bzip2";
    case Filter::lzf:
        return "lzf";
    case Filter::lz4_sized:
        return "lz4";
    case Filter::lz4_blocks:
        return "HDF5's lz4";
    case Filter::shuffle:
        return "shuffle";
    case Filter::bitshuffle:
    case Filter::bitshuffle_lz4:
    case Filter::bitshuffle_zstd:
        return "bitshuffle";
    case Filter::delta:
        return step.filter.block > 0 ? "predictor" : "delta";
    default:
        return "packed bits";
    }
}

std::optional<Codec> codec_of(const ChunkForm& form) {
    Codec codec;
    std::span<const CodecStep> steps = form.steps;
    if (!steps.empty() && steps[0].filter.kind == Filter::shuffle &&
        steps[0].filter.width == std::ssize(form.fill)) {
        codec.shuffle = Shuffle::byte;
        steps = steps.subspan(1);
    }
    if (!form.other_codec.empty() || steps.size() > 1) {
        return std::nullopt;
    }
    if (steps.empty()) {
        return codec;
    }
    const CodecStep& last = steps[0];
    codec.level = last.level;
    if (last.filter.kind == Filter::blosc && codec.shuffle == Shuffle::none) {
        codec.compression =
            last.blosc_compressor == "zstd" ? Compression::blosc_zstd : Compression::blosc_lz4;
        codec.shuffle = last.blosc_shuffle;
    } else if (last.filter.kind == Filter::zlib) {
        codec.compression = Compression::zlib;
    } else if (last.filter.kind == Filter::zstd) {
        codec.compression = Compression::zstd;
    } else {
        return std::nullopt;
    }
    return codec;
}

std::string steps_text(const ChunkForm& form) {
    if (!form.other_codec.empty()) {
        return form.other_codec;
    }
    std::vector<std::string> names(form.steps.size());
    std::ranges::transform(form.steps, names.begin(), step_name);
    return names.empty() ? "none" : join(names, "+");
}

} // namespace dicer
