// Sorts the files of a folder into series.
#pragma once

#include "core/dataset/leniency.h"
#include "core/system/resources.h"
#include "formats/dicom/dicom_image.h"

#include <string>
#include <vector>

namespace dicer::dicom {

struct FoundSeries {
    std::vector<Series> series;           // by their Series Number, and then by their files' names
    std::vector<std::string> directories; // each DICOMDIR
    std::vector<std::string> strays;
    std::vector<Doubt> doubts; // of files that are left out, and are among the strays
};

// Folders among `paths` are searched only if a DICOMDIR is among them too.
FoundSeries find_series(std::vector<std::string> paths, const Resources& resources);

} // namespace dicer::dicom
