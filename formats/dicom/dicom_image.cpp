#include "formats/dicom/dicom_image.h"

#include "core/array/text.h"
#include "core/dataset/early_stop.h"
#include "core/dataset/meaning.h"
#include "core/verify/packed.h"
#include "formats/dicom/dicom_record.h"
#include "formats/dicom/frame_decoding.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <utility>

namespace dicer::dicom {
namespace {

using PixelFormats = std::map<const DataSet*, PixelFormat>;

std::vector<Axis> plane_axes(const Frame& first) {
    std::vector<Axis> axes{{.name = "y"}, {.name = "x"}};
    if (const std::vector<double> spacing = pixel_spacing(first); !spacing.empty()) {
        calibrate(axes[0], spacing.front(), "mm");
        calibrate(axes[1], spacing.back(), "mm");
    }
    if (const auto placement = placement_of(first); placement && axes[0].scale && axes[1].scale) {
        axes[0].translation = placement->in_own_axes()[1];
        axes[1].translation = placement->in_own_axes()[0];
    }
    return axes;
}

ArrayInfo array_info_of(const FrameArrangement& arrangement, const PixelFormat& format) {
    Shape shape = arrangement.shape;
    std::vector<Axis> axes = arrangement.axes;
    shape.insert(shape.end(), {format.rows, format.columns});
    std::ranges::copy(plane_axes(arrangement.frames[0]), std::back_inserter(axes));
    if (format.samples > 1) {
        shape.push_back(format.samples);
        axes.push_back({.name = axis_with_role(axes, 'c') ? "s" : "c"});
    }
    ArrayInfo info = make_array_info(shape, format.type());
    info.axes = axes;
    set_channels(info, arrangement.channels);
    return info;
}

void note_meaning(Description& description, const FrameArrangement& arrangement,
                  const std::string& name, bool lenient) {
    const Frame& first = arrangement.frames[0];
    const Json scaling = scaling_of(first);
    const auto other = std::ranges::find_if(
        arrangement.frames, [&](const Frame& frame) { return scaling_of(frame) != scaling; });
    if (other == arrangement.frames.end()) {
        add_intensity_scaling(description, scaling);
        if (!scaling.is_null()) {
            description.notices.push_back(
                fmt::format("{}: the values are the stored ones; {} is recorded and not applied",
                            name, ascii_json(scaling)));
        }
    } else {
        add_intensity_scaling(description, {{"by_frame", "dicom_frames"}});
        const std::string way = "the stored values, and records the scaling of each frame";
        if (other->set == first.set) {
            description.notices.push_back(fmt::format(
                "{}: its frames differ in intensity scaling; dicer reads {}", name, way));
        } else {
            tolerate({.fault = fmt::format("{} does not match the series: its intensity scaling is "
                                           "{}, and that of {} is {}",
                                           other->set->name, ascii_json(scaling_of(*other)),
                                           first.set->name, ascii_json(scaling)),
                      .way_round = "stacks " + way},
                     lenient, description);
        }
    }
    add_orientation(description, orientation_of(arrangement));
}

void note_oddities(Description& description, const std::vector<Frame>& frames,
                   const PixelFormat& format, const std::string& name) {
    const Frame& first = frames[0];
    const auto say = [&](std::string_view what) {
        description.notices.push_back(fmt::format("{}: {}", name, what));
    };
    if (first.text("ImageType").find("MOSAIC") != std::string_view::npos) {
        say("each frame is a Siemens mosaic of slices, which dicer does not take apart");
    }
    for (const std::string& word : split(lower_case(first.text("ImageType")), '\\')) {
        if (word == "label" || word == "overview") {
            say(fmt::format("it is a slide's {}, which can name a patient", word));
            keep_metadata(description, "slide_photo", word);
        }
    }
    if (frames.size() > 1 && first.value("TotalPixelMatrixColumns")) {
        say("its frames are the tiles of a slide, which dicer does not stitch");
    }
    if (first.set->pixels->is_words && format.bits_allocated > 16) {
        say("readers disagree on big-endian samples of this size; dicer reverses all their bytes");
    }
    if (std::ranges::any_of(frames, [&](const Frame& frame) {
            return frame.set == first.set &&
                   frame.numbers("PixelSpacing") != first.numbers("PixelSpacing");
        })) {
        say("its frames differ in pixel size; taking that of the first");
        add_orientation(description, {{"off_grid", true}});
    }
}

std::shared_ptr<const PieceTable> pieces_of(const Series& series, const PixelFormats& formats,
                                            const FrameArrangement& arrangement,
                                            const Description& description,
                                            const Path& spill_folder) {
    const ArrayInfo& info = description.info;
    const auto pieces = std::make_shared<PieceTable>(info.shape, info.type);
    std::map<const DataSet*, size_t> files;
    for (const std::shared_ptr<const DataSet>& set : series) {
        // So that the pieces of a large folder do not keep all its tags in memory.
        const auto bare = std::make_shared<const DataSet>(DataSet{
            .name = set->name, .contents = set->contents, .deflated_from = set->deflated_from});
        files[set.get()] = pieces->add_file(
            {.open = [bare, spill_folder] { return contents_of(*bare, spill_folder); },
             .is_copy = set->deflated_from.has_value(),
             .name = set->contents ? "" : set->name});
    }
    std::map<std::pair<PixelFormat, int>, size_t> forms;
    for (size_t n = 0; n < arrangement.frames.size(); ++n) {
        const Frame& frame = arrangement.frames[n];
        const PixelFormat& format = formats.at(frame.set);
        const auto [form, is_new] = forms.try_emplace({format, frame.lead_bits});
        if (is_new) {
            form->second = pieces->add_form(frame_form(format, frame.lead_bits, info.rank()));
        }
        Shape origin = unravel(static_cast<int64_t>(n), arrangement.shape);
        origin.resize(info.rank());
        pieces->add({.box = {origin, description.chunk},
                     .form = form->second,
                     .file = files.at(frame.set),
                     .offset = frame.bytes.offset,
                     .size = frame.bytes.size});
    }
    return pieces;
}

void note_surplus(Description& description, const DataSet& set, const Frame& last) {
    const int64_t surplus = set.pixels->range.end() - last.bytes.end();
    if (surplus > item_header_bytes) {
        description.notices.push_back(fmt::format(
            "{}: ignoring {} bytes of pixel data after its last frame", set.name, surplus));
    }
}

} // namespace

DicomImage read_dicom_image(const Series& series, const std::string& name, bool lenient,
                            const Path& spill_folder) {
    Description description{.format = "dicom"};
    PixelFormats formats;
    std::vector<Frame> frames;
    bool may_lack_frames = series.size() > 1;
    for (const std::shared_ptr<const DataSet>& set : series) {
        const std::vector<Frame> own = frames_of(*set, formats[set.get()] = pixel_format_of(*set));
        const int64_t found = std::ssize(own);
        if (const int64_t stated = stated_frame_count(*set); found == stated) {
            note_surplus(description, *set, own.back());
        } else if (found == 0 && series.size() > 1) {
            tolerate({.fault = set->name + " is truncated: it has no whole frame",
                      .way_round = "leaves it out",
                      .assumed = "the place of " + set->name},
                     lenient, description);
        } else {
            tolerate(early_stop(set->name, {.found = found, .planned = stated, .read = found}),
                     lenient, description);
            may_lack_frames = true;
        }
        frames.insert(frames.end(), own.begin(), own.end());
    }
    if (frames.empty() || std::ssize(frames) > max_frames) {
        damaged("{} has {} whole frames, and dicer takes 1 to {}", name, frames.size(), max_frames);
    }

    FrameArrangement arrangement = arrange_frames(std::move(frames), name, may_lack_frames);
    for (const Doubt& doubt : arrangement.doubts) {
        tolerate(doubt, lenient, description);
    }
    std::ranges::copy(arrangement.notices, std::back_inserter(description.notices));
    const PixelFormat& format = formats.at(arrangement.frames[0].set);
    description.info = array_info_of(arrangement, format);
    description.codec = compression_name(format.compression);
    description.chunk = description.info.shape;
    std::fill_n(description.chunk.begin(), arrangement.shape.size(), 1);
    keep_tags(description, arrangement.frames);
    note_meaning(description, arrangement, name, lenient);
    note_oddities(description, arrangement.frames, format, name);
    auto pieces = pieces_of(series, formats, arrangement, description, spill_folder);
    return {.description = std::move(description),
            .frames = std::move(arrangement.frames),
            .pieces = std::move(pieces)};
}

} // namespace dicer::dicom
