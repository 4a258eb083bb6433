#include "formats/dicom/dicom_record.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <set>
#include <string>
#include <string_view>
#include <utility>

namespace dicer::dicom {
namespace {

// Only numbers and the standard's codes pass, so a name that was put in the wrong tag does not.
Json tag_json(const KnownTag& tag, std::string_view text) {
    static const std::set<std::string_view> codes{"MONOCHROME1", "MONOCHROME2", "PALETTE COLOR",
                                                  "RGB",         "YBR_FULL",    "YBR_FULL_422",
                                                  "YBR_ICT",     "YBR_RCT",     "CR",
                                                  "CT",          "DX",          "ES",
                                                  "GM",          "IO",          "IVOCT",
                                                  "IVUS",        "MG",          "MR",
                                                  "NM",          "OCT",         "OP",
                                                  "OPT",         "OT",          "PT",
                                                  "PX",          "RF",          "RG",
                                                  "RTDOSE",      "RTIMAGE",     "SC",
                                                  "SEG",         "SM",          "US",
                                                  "XA",          "XC"};
    if (tag.vr == "CS") {
        return codes.contains(text) ? Json(text) : Json();
    }
    Json list;
    for (const double number : numbers_in(text)) {
        const bool is_whole = number == std::floor(number) && std::abs(number) < 0x1p53;
        list.push_back(is_whole ? Json(static_cast<int64_t>(number)) : Json(number));
    }
    return list.size() == 1 ? list[0] : list;
}

} // namespace

Json kept_value(const Frame& frame, Keyword keyword) {
    return tag_json(known_tags[keyword.index], frame.text(keyword));
}

void keep_tags(Description& description, const std::vector<Frame>& frames) {
    // A long value, such as a palette, is not worth repeating for many frames.
    constexpr size_t most_listed_bytes = 4 * MiB;
    Json shared;
    Json by_frame;
    for (size_t index = 0; index < known_tags.size(); ++index) {
        const KnownTag& tag = known_tags[index];
        if (!tag.is_kept) {
            continue;
        }
        const std::string_view first = frames[0].text_at(index);
        size_t bytes = 0;
        bool varies = false;
        for (const Frame& frame : frames) {
            const std::string_view own = frame.text_at(index);
            bytes += own.size() + 8;
            varies = varies || (own.data() != first.data() && own != first);
        }
        if (varies && bytes > most_listed_bytes) {
            description.not_covered.push_back(fmt::format("the {} of each frame", tag.keyword));
        } else if (varies) {
            for (const Frame& frame : frames) {
                by_frame[std::string(tag.keyword)].push_back(tag_json(tag, frame.text_at(index)));
            }
        } else if (Json value = tag_json(tag, first); !value.is_null()) {
            shared[std::string(tag.keyword)] = std::move(value);
        }
    }
    keep_metadata(description, "dicom", std::move(shared));
    keep_metadata(description, "dicom_frames", std::move(by_frame));
}

Json scaling_of(const Frame& frame) {
    Json terms;
    const auto add_unless = [&](Keyword keyword, double neutral) {
        if (const auto value = frame.value(keyword); value && *value != neutral) {
            terms[std::string(known_tags[keyword.index].keyword)] = *value;
        }
    };
    add_unless("RescaleSlope", 1);
    add_unless("RescaleIntercept", 0);
    add_unless("RealWorldValueSlope", 1);
    add_unless("RealWorldValueIntercept", 0);
    add_unless("DoseGridScaling", 1);
    const std::string_view colours = frame.text("PhotometricInterpretation");
    if (colours == "MONOCHROME1" || colours == "PALETTE COLOR") {
        terms["PhotometricInterpretation"] = colours;
    }
    return terms;
}

Json orientation_of(const FrameArrangement& arrangement) {
    const Frame& first = arrangement.frames[0];
    const std::optional<Placement> placement = placement_of(first);
    if (!placement) {
        return {};
    }
    const bool has_z = axis_with_role(arrangement.axes, 'z').has_value();
    if (placement->along_row == Vector{1, 0, 0} && placement->along_column == Vector{0, 1, 0} &&
        arrangement.is_on_grid && !arrangement.runs_backwards &&
        (has_z || placement->corner[2] == 0)) {
        return {};
    }
    Json terms{{"ImageOrientationPatient", kept_value(first, "ImageOrientationPatient")},
               {"ImagePositionPatient", kept_value(first, "ImagePositionPatient")}};
    if (arrangement.runs_backwards) {
        terms["z_against_normal"] = true;
    }
    if (!arrangement.is_on_grid) {
        terms["off_grid"] = true;
    }
    return terms;
}

} // namespace dicer::dicom
