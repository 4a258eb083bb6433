// An image's margins in a store: an array for each, in the image's own folder.
#pragma once

#include "core/dataset/margins.h"
#include "formats/zarr/zarr_sink.h"

#include <memory>
#include <optional>
#include <string>

namespace dicer::zarr {

class MarginWriter {
public:
    MarginWriter(std::shared_ptr<const Store> store, const ZarrNode& node);

    // Stores those of an image that has grown to `info`, and lists them in `record`, which is that
    // of its first array. The image must not be shown to have more frames.
    void show(const ArrayInfo& info, Json& record);
    void finish(const ArrayInfo& info, Json& record);

private:
    void store(const ArrayInfo& info, bool is_final, Json& record);
    void store_one(const Margin& margin, const ArrayInfo& image, bool is_final) const;

    std::shared_ptr<const Store> store_;
    Margins margins_;
    std::string path_;
    int version_;
    bool is_group_;
    std::optional<size_t> growing_axis_;
    int64_t kept_frames_;
    int64_t stored_frames_; // along that axis
};

// How many files the margins of an image of this shape take.
int64_t margin_file_count(const ZarrNode& node, const Shape& shape);

} // namespace dicer::zarr
