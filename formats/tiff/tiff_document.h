#pragma once

#include "core/dataset/entry.h"
#include "formats/tiff/tiff_stack.h"

#include <functional>
#include <map>
#include <optional>

namespace dicer::tiff {

class OmeDescription;

// A TIFF's pages and its description, read once for all its images. Those are the images of its
// OME-XML, the parts of a slide, or else groups of like pages.
struct TiffDocument {
    Path path;
    std::string format = "tiff";
    std::shared_ptr<const std::vector<TiffPage>> pages;
    std::vector<Entry> entries;
    std::vector<std::function<const TiffStack&()>> stacks; // one for each entry, made when needed
    std::optional<size_t> usual;                           // the one to take without --array
    std::map<int64_t, std::string> photos; // the names of a slide's, by their directories
    bool lenient = false;
    std::shared_ptr<const OmeDescription> ome;
    std::function<const Description&()> whole_file; // with the metadata that the images share
    std::vector<std::string> notices;
    std::vector<std::string> uncertain;
    int64_t held_bytes = 0;
};

struct TiffOptions {
    bool ignores_descriptions = false;
    bool lenient = false;
    bool names_array = false;     // so a dialect that dicer does not read is taken page by page
    bool parts_positions = false; // of Micro-Manager into images, if they are named after wells
};

// `named` may also be the companion file of an OME-TIFF, or the index of an NDTiff.
TiffDocument read_tiff_document(const Path& named, const TiffOptions& options = {});

} // namespace dicer::tiff
