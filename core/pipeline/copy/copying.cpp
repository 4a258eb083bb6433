#include "core/pipeline/copy/copying.h"

#include "core/array/error.h"

#include <algorithm>
#include <memory>
#include <utility>

namespace dicer {
namespace {

bool has_checksum_within(const CodecStep& step) {
    const Filter::Kind kind = step.filter.kind;
    return step.filter.is_checksum() || kind == Filter::gzip || kind == Filter::zlib ||
           kind == Filter::bzip2 || step.has_zstd_checksum ||
           (kind == Filter::blosc && step.blosc_compressor == "zlib");
}

void require_same_chunk(const ArrayInfo& info, const ChunkingOptions& options, const Shape& chunk) {
    if (!options.has_chunk()) {
        return;
    }
    const Shape given = concerning("--chunk", [&] {
        return options.gpu_tile ? options.gpu_tile(info)
                                : resolve_extents(options.chunk, info.axes, chunk);
    });
    if (given != chunk) {
        fail("--codec copy keeps the source's chunks of {}; leave out --chunk, or --codec copy",
             to_text(chunk));
    }
}

// The source's own levels, with their own chunks.
Target with_copied_levels(const ArrayInfo& info, ChunkingOptions options, const ChunkOffer& offer,
                          const FitChunks& fit, Copying& copying) {
    const size_t wanted = std::exchange(options.levels, 1).value_or(1);
    const size_t count = wanted == auto_levels ? offer.coarser.size() + 1 : wanted;
    if (count > offer.coarser.size() + 1) {
        fail("it has only {} in all", offer.coarser.size() + 1);
    }
    Target target = chunked_target(info, options);
    std::vector<LevelCopy> copies = copying.levels;
    for (size_t level = 1; level < count; ++level) {
        const OfferedLevel& offered = offer.coarser[level - 1];
        copies.push_back(fit(offered.form, offered.place.shape));
        target.pyramid.copied.push_back(offered.place);
        options.chunk = extents_of(offered.form.chunk);
        target.levels.push_back(
            chunked_target(level_info(target.pyramid, info, level), options).levels[0]);
    }
    copying.levels = std::move(copies);
    return target;
}

} // namespace

const LevelCopy* copy_of(const Target& target, size_t level) {
    return target.copying && level < target.copying->levels.size() ? &target.copying->levels[level]
                                                                   : nullptr;
}

LevelCopy plain_copy(const ChunkForm& form, Checksum wanted) {
    LevelCopy copy{.from = form, .to = form};
    std::vector<CodecStep>& steps = copy.to.steps;
    const bool is_checked = !steps.empty() && steps.back().filter.is_checksum();
    while (!steps.empty() && steps.back().filter.is_checksum()) {
        steps.pop_back();
    }
    std::erase_if(steps, [](const CodecStep& step) {
        return step.filter.kind == Filter::shuffle && step.filter.width == 1;
    });
    if (is_checked || std::ranges::none_of(steps, has_checksum_within)) {
        copy.checksum = wanted;
    }
    if (const AxisOrder usual = c_order(form.chunk.size()); is_nested_as(form, usual)) {
        copy.to.order = usual;
    }
    return copy;
}

void describe_as_blosc(LevelCopy& copy) {
    constexpr int64_t most_block_bytes = 715'827'542;
    constexpr int64_t most_typesize = 255;
    std::vector<CodecStep>& steps = copy.to.steps;
    if (steps.size() != 2 || steps[0].filter.kind != Filter::shuffle ||
        (steps[1].filter.kind != Filter::zlib && steps[1].filter.kind != Filter::zstd)) {
        return;
    }
    const int64_t width = steps[0].filter.width;
    const int64_t bytes = copy.to.chunk_bytes();
    if (width > most_typesize || bytes % width != 0 || bytes > most_block_bytes) {
        return;
    }
    const CodecStep frame{.filter = Filter(Filter::blosc, width),
                          .level = std::clamp(steps[1].level, 1, 9),
                          .blosc_compressor = step_name(steps[1]),
                          .blosc_shuffle = Shuffle::byte};
    steps = {frame};
    copy.adds_blosc_header = true;
}

Target copied_target(const ArrayInfo& info, ChunkingOptions options, const ChunkOffer& offer,
                     const FitChunks& fit, std::vector<std::string>& notices) {
    Copying copying{{concerning("--codec copy", [&] { return fit(offer.full, info.shape); })}};
    require_same_chunk(info, options, offer.full.chunk);
    options.chunk = extents_of(offer.full.chunk);
    options.gpu_tile = nullptr;
    Target target = chunked_target(info, options);
    std::string why_made = offer.why_no_coarser;
    if (!offer.coarser.empty() && options.levels.value_or(1) != 1) {
        try {
            target = with_copied_levels(info, options, offer, fit, copying);
        } catch (const Error& error) {
            why_made = error.what();
        }
    }
    if (target.levels.size() > copying.levels.size()) {
        notices.push_back(fmt::format(
            "--codec copy: the coarser levels are made from level 0 and compressed as usual{}; "
            "--levels 1 leaves them out",
            why_made.empty() ? "" : fmt::format(", as the source's will not do ({})", why_made)));
    }
    if (const std::string& notice = copying.levels[0].notice; !notice.empty()) {
        notices.push_back("--codec copy: " + notice);
    }
    target.fill = offer.full.fill;
    target.copying = std::make_shared<const Copying>(std::move(copying));
    return target;
}

} // namespace dicer
