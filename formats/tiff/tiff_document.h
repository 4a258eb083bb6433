#pragma once

#include "core/dataset/entry.h"
#include "formats/tiff/tiff_stack.h"

namespace dicer::tiff {

class OmeDescription;

// A TIFF's pages and its description, read once for all its images.
struct TiffDocument {
    Path path;
    std::shared_ptr<const std::vector<TiffPage>> pages;
    std::vector<Entry> entries;
    bool ignores_descriptions = false;
    bool lenient = false;
    // The images are those of the OME-XML, or else groups of like pages.
    std::shared_ptr<const OmeDescription> ome;
    std::vector<std::vector<TiffPage>> groups;
    std::function<const Description&()> whole_file; // with the metadata that the images share
    int64_t held_bytes = 0;
};

// `named` may also be the companion file of an OME-TIFF.
TiffDocument read_tiff_document(const Path& named, bool ignores_descriptions, bool lenient = false);
TiffStack read_stack(const TiffDocument& document, size_t number);

} // namespace dicer::tiff
