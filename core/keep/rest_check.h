// Proves an output's rest: by its hashes, and against the bytes that the source has now.
#pragma once

#include "core/keep/source_files.h"

namespace dicer {

// The source of an output. Nothing is called unless the output has a rest.
struct Original {
    std::function<std::vector<SourceFile>()> files;
    // Visits each array whose elements this run compares.
    std::function<void(const std::function<void(const Dataset&)>&)> for_each_array;
};

struct RestFindings {
    std::vector<Check> checks;
    WayBack way_back = WayBack::none;
    // The output holds every byte of all the source's files, but for compressed pixels that this
    // run compares.
    bool holds_source = false;
    // What the source has gained or changed since the rest was made from it.
    std::vector<std::string> not_covered;
};

// With no `original`, the rest is checked against itself. Of several portions, the first reads the
// bytes, and the others only the index.
RestFindings check_rest(const Container& output, const std::optional<Original>& original,
                        const Portion& portion, const Resources& resources, Progress& progress);

// Whether the rest lists just these files, with their sizes and times.
bool lists_files(const StoredRest& rest, const std::vector<SourceFile>& files);

} // namespace dicer
