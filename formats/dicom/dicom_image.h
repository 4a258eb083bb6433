#pragma once

#include "core/dataset/description.h"
#include "core/dataset/pieces/piece_table.h"
#include "formats/dicom/frames.h"

#include <memory>
#include <string>
#include <vector>

namespace dicer::dicom {

// Files whose frames make one array.
using Series = std::vector<std::shared_ptr<const DataSet>>;

struct DicomImage {
    Description description;
    std::vector<Frame> frames; // they point into the series
    std::shared_ptr<const PieceTable> pieces;
};

// `name` is for messages.
DicomImage read_dicom_image(const Series& series, const std::string& name, bool lenient,
                            const Path& spill_folder);

} // namespace dicer::dicom
