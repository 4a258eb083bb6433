#include "core/archive/output_plan.h"

#include "core/archive/set_members.h"
#include "core/vault/vault_entry.h"

#include <algorithm>
#include <optional>
#include <set>
#include <unordered_set>
#include <utility>

namespace dicer {
namespace {

// Those that only some arrays can follow.
bool has_particular_options(const OutputOptions& options) {
    const ChunkingOptions& chunking = options.chunking;
    return options.copies || chunking.has_chunk() || !chunking.shard.empty() || chunking.levels ||
           !chunking.halve.empty() || chunking.downsample || chunking.labels;
}

OutputOptions without_particular_options(OutputOptions options) {
    options.chunking = {.no_shards = options.chunking.no_shards};
    options.copies = false;
    return options;
}

OutputOptions without_pyramid(OutputOptions options) {
    const ChunkingOptions& given = options.chunking;
    options.chunking = {.chunk = given.chunk,
                        .shard = given.shard,
                        .no_shards = given.no_shards,
                        .gpu_tile = given.gpu_tile};
    return options;
}

void require_only_kept_files(const Conversion& job, const OutputWish& wish) {
    std::unordered_set<std::string_view> kept;
    for (const SourceFile& file : job.kept_files) {
        kept.insert(file.path);
    }
    for (const Description& array : job.source_files) {
        for_each_file(array, [&](const Path& file) {
            if (kept.contains(file.native())) {
                return;
            }
            const std::string path = path_in_tree(wish.tree, file);
            if (path != wish.original.source && !kept.contains((wish.tree / path).native())) {
                fail("it is part of a set with {}", path);
            }
        });
    }
}

} // namespace

std::vector<SourceFile> rest_listing(const Path& tree, const OriginalName& original,
                                     const std::vector<FileState>& files) {
    const bool names_its_source = !original.is_series && !original.source.empty();
    std::string_view base = folder_part(names_its_source ? original.source : files[0].listed.name);
    for (const FileState& file : files) {
        while (!base.empty() && !file.listed.name.starts_with(std::string(base) + "/")) {
            base = folder_part(base);
        }
    }
    std::vector<SourceFile> listing;
    std::set<std::string> folders;
    for (const FileState& file : files) {
        SourceFile own{.listed = file.listed, .path = tree / file.listed.name};
        own.listed.name.erase(0, base.empty() ? 0 : base.size() + 1);
        for (std::string folder(folder_part(own.listed.name));
             !folder.empty() && folders.insert(folder).second;
             folder.resize(folder_part(folder).size())) {
            listing.push_back({.listed = {.kind = Listed::Kind::folder, .name = folder}});
        }
        listing.push_back(std::move(own));
    }
    std::ranges::sort(listing, [](const SourceFile& a, const SourceFile& b) {
        return is_walked_before(a.listed.name, b.listed.name);
    });
    return listing;
}

Conversion plan_output(const ArchiveRequest& request, const OutputWish& wish,
                       const Context& context) {
    OpenedOriginal opened = open_original(wish.tree, wish.original, context);
    std::optional<Conversion> job;
    const auto attempt = [&](const OutputFormat* format, const OutputOptions& options) {
        ConvertRequest one = request.common;
        one.source = opened.request;
        one.destination = wish.stem + std::string(format->suffixes[0]);
        one.format = format;
        one.policy = {}; // shares, syncing and names are the journal's concern
        one.output = options;
        one.handling = {opened.container, wish.kept_files, wish.begin_output};
        return objection_to([&] { job.emplace(plan_conversion(std::move(one), context)); });
    };
    std::string objection;
    for (const OutputFormat* format : {request.common.format, request.plain_format}) {
        if (opened.request.open.as_plate && !format->holds_plate) {
            OriginalName flat = wish.original;
            flat.takes_plate = false;
            opened = open_original(wish.tree, flat, context);
        }
        const OutputOptions options = format == request.plain_format
                                          ? without_pyramid(request.common.output)
                                          : request.common.output;
        objection = attempt(format, options);
        if (!job && has_particular_options(options) &&
            attempt(format, without_particular_options(options)).empty()) {
            job->notices.push_back("it gets the default layout: " + objection);
        }
        if (job) {
            require_only_kept_files(*job, wish);
            return std::move(*job);
        }
    }
    fail("{}", objection);
}

} // namespace dicer
