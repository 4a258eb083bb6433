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
    // The images are those of the OME-XML, or else groups of like pages.
    std::shared_ptr<const OmeDescription> ome;
    std::vector<std::vector<TiffPage>> groups;
    std::function<const Description&()> whole_file; // with the metadata that the images share
    int64_t held_bytes = 0;
};

TiffDocument read_tiff_document(const Path& path, bool ignores_descriptions);
TiffStack read_stack(const TiffDocument& document, size_t number);

} // namespace dicer::tiff
