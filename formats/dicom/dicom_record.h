// What a description keeps of the tags.
#pragma once

#include "core/dataset/description.h"
#include "formats/dicom/arrangement.h"

namespace dicer::dicom {

// `dicom` has the kept tags that all frames share, and `dicom_frames` a list for each of the
// others.
void keep_tags(Description& description, const std::vector<Frame>& frames);

// As the record would have it; null if it would not.
Json kept_value(const Frame& frame, Keyword keyword);

// The tags that turn the frame's stored values into real ones; null if they change nothing.
Json scaling_of(const Frame& frame);
// Null if the axes' steps and translations say it all.
Json orientation_of(const FrameArrangement& arrangement);

} // namespace dicer::dicom
