#include "core/job/copy_option.h"

#include "core/array/text.h"
#include "core/dataset/derived.h"

#include <algorithm>
#include <cmath>
#include <utility>

namespace dicer {
namespace {

constexpr std::string_view what_can_be_copied =
    "only chunks of Zarr and HDF5, and tiles of TIFF, are copied";

// Of a source's level, before the options. Where it states no scale, its shape tells.
CopiedLevel placement(const ArrayInfo& full, const ArrayInfo& level) {
    CopiedLevel place{.shape = level.shape};
    for (size_t d = 0; d < full.rank(); ++d) {
        const double unit = full.axes[d].scale.value_or(1);
        const double by_shape =
            std::round(static_cast<double>(full.shape[d]) / static_cast<double>(level.shape[d]));
        const double factor = level.axes[d].scale ? *level.axes[d].scale / unit : by_shape;
        const double offset = (level.axes[d].translation - full.axes[d].translation) / unit;
        if (!std::isfinite(factor) || factor <= 0 || !std::isfinite(offset)) {
            fail("the scale along {} does not follow from level 0's", full.axes[d].name);
        }
        place.factors.push_back(factor);
        place.offsets.push_back(offset);
    }
    return place;
}

std::vector<OfferedLevel> coarser_levels(const Conversion& job, size_t number,
                                         const OpenedArray& array) {
    const SourceRequest& request = job.request.source;
    const size_t count = array.dataset.description.levels.size();
    std::vector<OfferedLevel> levels;
    if (count <= request.open.level + 1) {
        return levels;
    }
    if (count > max_levels) {
        fail("there are more than {}", max_levels);
    }
    const ArrayInfo full = job.sources.open_coarser(number, 0).second.info;
    const AxisOrder order =
        permuted(make_recipe(request.recipe, full).order, inverse(array.source_order));
    for (size_t level = 1; request.open.level + level < count; ++level) {
        const auto [shaped, stored] = job.sources.open_coarser(number, level);
        if (stored.info.rank() != full.rank() || stored.info.type != full.type) {
            fail("level {} has another rank or type", level);
        }
        if (!shaped.chunks) {
            fail("level {} has no chunks or tiles", level);
        }
        shaped.source(); // which refuses a level that has lost some
        levels.push_back({.form = transposed(shaped.chunks(), inverse(array.source_order)).form,
                          .place = placement(permuted(full, order), permuted(stored.info, order))});
    }
    return levels;
}

ChunkForm full_form(const Conversion& job, const OpenedArray& array) {
    const ArrayInfo& info = array.source.info;
    ChunkForm form = array.dataset.chunks().form;
    if (!job.request.source.recipe.fill.empty() && array.fill != form.fill) {
        fail("absent chunks stand for the source's fill value, {}; leave out --fill",
             value_text(form.fill, info.type));
    }
    if (job.is_split() && form.chunk[0] != 1) {
        fail("--split cuts through the chunks, which are {} long along {}", form.chunk[0],
             info.axes[0].name);
    }
    return form;
}

} // namespace

void prepare_copy(ConvertRequest& request, const FormatTable& formats) {
    if (!request.output.copies) {
        return;
    }
    SourceRequest& source = request.source;
    if (!request.format->takes_copies) {
        fail("--codec copy: {} has no compressed chunks; write {}", request.format->name,
             join_alternatives(output_suffixes(formats, &OutputFormat::takes_copies)));
    }
    if (request.output.shuffle) {
        fail("--codec copy keeps the source's shuffle; leave out --shuffle");
    }
    if (!source.mask.empty()) {
        fail("--codec copy: --mask changes the elements");
    }
    if (!source.tags.empty() || !source.indexing.indices.empty()) {
        fail("--codec copy: a union, a gather or a scatter makes new chunks");
    }
    const ChunkingOptions& chunking = request.output.chunking;
    const bool has_own_rule =
        !chunking.halve.empty() || chunking.downsample || chunking.round_down || chunking.labels;
    source.takes_levels = !has_own_rule && chunking.levels != 1 && request.split.empty() &&
                          source.recipe.select.empty();
}

std::shared_ptr<const ChunkOffer> offer_chunks(const Conversion& job, size_t number,
                                               const OpenedArray& array) {
    if (!job.request.output.copies || !array.dataset.chunks) {
        return nullptr;
    }
    ChunkOffer offer{concerning("--codec copy", [&] { return full_form(job, array); })};
    try {
        if (job.request.source.takes_levels) {
            offer.coarser = coarser_levels(job, number, array);
        }
    } catch (const SystemError&) {
        throw;
    } catch (const Error& error) {
        offer.why_no_coarser = error.what();
    }
    return std::make_shared<const ChunkOffer>(std::move(offer));
}

void note_uncopied(Conversion& job) {
    constexpr size_t most_named = 5;
    std::vector<std::string> ids;
    for (const PlannedArray& array : job.arrays()) {
        if (job.request.output.copies && !array.request.offer) {
            ids.push_back(array.request.entry.id);
        }
    }
    if (ids.size() == job.arrays().size()) {
        fail("--codec copy: {}, and {} has none for {}; leave out --codec copy", what_can_be_copied,
             job.request.source.name, ids.size() == 1 ? "this array" : "any array");
    }
    if (ids.size() > most_named) {
        const std::string more = fmt::format("and {} more", ids.size() - most_named);
        ids.resize(most_named);
        ids.push_back(more);
    }
    if (!ids.empty()) {
        job.notices.push_back(
            fmt::format("--codec copy: {}, so these arrays are compressed as usual: {}",
                        what_can_be_copied, join(ids)));
    }
}

std::shared_ptr<const ChunkOffer> without_split_axis(const ChunkOffer& offer) {
    ChunkForm form = offer.full;
    form.chunk.erase(form.chunk.begin());
    std::erase(form.order, 0);
    std::ranges::for_each(form.order, [](size_t& d) { --d; });
    return std::make_shared<const ChunkOffer>(ChunkOffer{form});
}

Dataset copied_level(const Conversion& job, size_t number, const OpenedArray& array, size_t level) {
    Dataset dataset = level == 0 ? array.dataset
                                 : with_axis_order(job.sources.open_coarser(number, level).first,
                                                   inverse(array.source_order));
    if (!dataset.chunks) {
        damaged("the source has lost its chunks since the conversion began");
    }
    return dataset;
}

StoredChunks chunks_to_copy(const Dataset& level, std::optional<int64_t> first, int64_t count) {
    const ArrayInfo& info = level.description.info;
    std::vector<Range> ranges = whole_ranges(info.shape);
    if (first) {
        ranges[0] = {.start = *first, .count = count};
    }
    return selected(level.chunks(), info, ranges);
}

} // namespace dicer
