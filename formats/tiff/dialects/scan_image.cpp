// ScanImage: the pages run over the channels fastest, then over a slice's frames, the slices, and
// the volumes.
#include "core/array/text.h"
#include "formats/tiff/dialects/dialects.h"
#include "formats/tiff/dialects/scan_image_settings.h"
#include "formats/tiff/planned_planes.h"

#include <algorithm>
#include <cmath>
#include <map>

namespace dicer::tiff {
namespace {

// A BigTIFF's header is followed by a mark, a version and the lengths of two texts.
PrivateBlocks scan_image_blocks(const PageTags& first, int64_t /*page_count*/) {
    constexpr int64_t mark = 117637889;
    const ByteRange settings{32, first.number_at<uint32_t>(24)};
    const ByteRange regions{settings.end(), first.number_at<uint32_t>(28)};
    if (first.header().word != 8 || first.number_at<uint32_t>(16) != mark ||
        !holds_text(first, settings) || !holds_text(first, regions)) {
        return {};
    }
    return {.owner = "ScanImage",
            .blocks = {{"settings", settings}, {"regions", regions}, {.range = {16, 16}}}};
}

// The run's, from wherever this version keeps them; empty if the file is not ScanImage's.
std::string scan_image_text(const PageTags& first) {
    constexpr int64_t most_bytes = MiB;
    if (const PrivateBlocks found = scan_image_blocks(first, 0); !found.blocks.empty()) {
        const std::string text = first.bytes_at(found.blocks[0].range);
        return text.substr(0, text.find('\0'));
    }
    if (std::string text = first.text(TIFFTAG_SOFTWARE, most_bytes); text.starts_with("SI.")) {
        return text;
    }
    const std::string head = first.text(TIFFTAG_IMAGEDESCRIPTION, 4 * KiB);
    const bool has_settings =
        head.starts_with("state.") || head.starts_with("scanimage.SI") ||
        (lower_case(head).starts_with("frame") && head.find("scanimage.SI") != std::string::npos);
    return has_settings ? first.text(TIFFTAG_IMAGEDESCRIPTION, most_bytes) : "";
}

// The numbers of those that were saved, from 1.
std::vector<double> saved_channels(const ScanImageSettings& settings) {
    constexpr int most_in_version_3 = 4;
    std::vector<double> saved = settings.numbers({"hChannels.channelSave", "channelsSave"});
    for (int n = 1; n <= most_in_version_3; ++n) {
        if (settings.count({fmt::format("acq.savingChannel{}", n)})) {
            saved.push_back(n);
        }
    }
    return saved;
}

void name_saved_channels(TiffStack& stack, const ScanImageSettings& settings,
                         const std::vector<double>& saved) {
    static const std::map<std::string, std::string> colours{
        {"red", "FF0000"}, {"green", "00FF00"}, {"blue", "0000FF"}, {"gray", "FFFFFF"}};
    const auto names = settings.words({"hChannels.channelName"});
    const auto tints = settings.words({"hChannels.channelMergeColor", "channelsMergeColor"});
    for (const double number : saved) {
        const auto own = [number](const std::vector<std::string>& all) {
            const bool is_listed = number >= 1 && number <= static_cast<double>(all.size());
            return is_listed ? all[static_cast<size_t>(number) - 1] : "";
        };
        stack.channels.push_back(own(names));
        stack.colours.push_back(colours.contains(own(tints)) ? colours.at(own(tints)) : "");
    }
}

// The field's four corners, in turn.
void read_field_of_view(TiffStack& stack, const ScanImageSettings& settings) {
    if (settings.count({"hRoiManager.mroiEnable"})) {
        stack.notices.push_back(stack.files[0].string() +
                                ": its regions stay one below the other, with no pixel size");
        return;
    }
    const std::vector<double> corners = settings.numbers({"hRoiManager.imagingFovUm"});
    if (corners.size() != 8) {
        return;
    }
    const auto side = [&](size_t at) {
        return std::hypot(corners[at + 2] - corners[at], corners[at + 3] - corners[at + 1]);
    };
    const PixelFormat& format = stack.pages[0].format;
    calibrate_from_float(stack.x, side(0) / static_cast<double>(format.width), "um");
    calibrate_from_float(stack.y, side(2) / static_cast<double>(format.height), "um");
}

// Frames are counted as they are saved, after any averaging. A count that is empty has no limit.
struct ScanImageRun {
    bool is_fast = false; // the focus moves on with every frame
    int64_t slices = 1;
    std::optional<int64_t> frames; // of a slice
    std::optional<int64_t> volumes;
    int64_t flyback = 0; // frames after each volume, while the focus returns
    int64_t averaged = 1;
    std::optional<int64_t> frames_a_file;
};

ScanImageRun scan_image_run(const ScanImageSettings& settings) {
    ScanImageRun run{
        .frames =
            settings.count({"hStackManager.framesPerSlice", "acqNumFrames", "acq.numberOfFrames"}),
        .averaged =
            settings
                .count({"hScan2D.logAverageFactor", "acqNumAveragedFrames", "acq.numAvgFramesSave"})
                .value_or(1),
        .frames_a_file = settings.count(
            {"hScan2D.logFramesPerFile", "loggingFramesPerFile", "acq.framesPerFile"})};
    const auto is_enabled = settings.number({"hStackManager.enable"}); // since 2019
    if (is_enabled != 0) {
        run.slices = settings
                         .count({"hStackManager.actualNumSlices", "hStackManager.numSlices",
                                 "stackNumSlices", "acq.numberOfZSlices"})
                         .value_or(1);
        const std::string_view mode = settings.text({"hStackManager.stackMode"});
        run.is_fast = mode.empty() ? settings.count({"hFastZ.enable", "fastZEnable"}).has_value()
                                   : mode == "'fast'";
    }
    if (settings.count({"acq.averaging"}) && settings.text({"acq.numAvgFramesSave"}).empty()) {
        run.averaged = run.frames.value_or(1); // before 3.7, all of a slice's or none
    }
    if (run.frames) {
        run.frames = std::max<int64_t>(1, *run.frames / run.averaged);
    }
    run.volumes = 1;
    if (run.is_fast || (is_enabled && *is_enabled != 0)) {
        run.volumes = settings.count({"hStackManager.actualNumVolumes", "hStackManager.numVolumes",
                                      "hFastZ.numVolumes", "fastZNumVolumes"});
    }
    if (run.is_fast) {
        run.frames = is_enabled ? run.frames.value_or(1) : 1;
        const auto with_flyback =
            settings.count({"hStackManager.numFramesPerVolumeWithFlyback",
                            "hFastZ.numFramesPerVolume", "fastZNumFramesPerVolume"});
        const auto discarded =
            settings.count({"hFastZ.numDiscardFlybackFrames", "fastZNumDiscardFrames"});
        run.flyback =
            with_flyback
                ? std::max<int64_t>(0, *with_flyback / run.averaged - run.slices * *run.frames)
                : discarded.value_or(0);
    }
    return run;
}

// By the rate that was set, or else by the frames' own times.
double scan_image_frame_seconds(const TiffStack& stack, const PageTags& first,
                                const ScanImageSettings& settings, const ScanImageRun& run,
                                int64_t channels) {
    if (const auto rate =
            settings.number({"hRoiManager.scanFrameRate", "scanFrameRate", "acq.frameRate"});
        rate > 0) {
        return static_cast<double>(run.averaged) / *rate;
    }
    const auto seconds = [&](const TiffPage& page) {
        return ScanImageSettings(first.at(page.directory).text(TIFFTAG_IMAGEDESCRIPTION, MiB))
            .number({"frameTimestamps_sec"})
            .value_or(0);
    };
    const int64_t steps = std::max<int64_t>(1, ceil_div(std::ssize(stack.pages), channels) - 1);
    return (seconds(stack.pages.back()) - seconds(stack.pages[0])) / static_cast<double>(steps);
}

void leave_out_flyback(TiffStack& stack, int64_t kept_a_volume, int64_t pages_a_volume) {
    std::vector<TiffPage> kept;
    for (int64_t n = 0; n < std::ssize(stack.pages); ++n) {
        if (n % pages_a_volume < kept_a_volume) {
            kept.push_back(stack.pages[n]);
        }
    }
    if (kept.size() < stack.pages.size()) {
        stack.not_covered.push_back(
            fmt::format("the {} page(s) of the focus's flyback", stack.pages.size() - kept.size()));
        stack.notices.push_back(
            fmt::format("{}: ignoring {}", stack.files[0].string(), stack.not_covered.back()));
    }
    stack.pages = std::move(kept);
}

Axis scan_image_depth(const ScanImageSettings& settings) {
    Axis z{.name = "z"};
    if (settings.text({"hStackManager.stackDefinition"}) != "'arbitrary'") {
        const auto step =
            settings.number({"hStackManager.actualStackZStepSize", "hStackManager.stackZStepSize",
                             "stackZStepSize", "acq.zStepSize"});
        calibrate(z, std::abs(step.value_or(0)), "um");
    }
    return z;
}

bool arrange_scan_image(TiffStack& stack, const PageTags& first,
                        const std::vector<TiffPage>& /*pages*/) {
    const ScanImageSettings settings(scan_image_text(first));
    const std::vector<double> saved = saved_channels(settings);
    if (saved.empty() || stack.text.starts_with("ImageJ=") || stack.text.starts_with('{')) {
        return false; // or another program has saved it again
    }
    name_saved_channels(stack, settings, saved);
    read_field_of_view(stack, settings);
    const ScanImageRun run = scan_image_run(settings);
    const PlannedAxis c{{.name = "c"}, std::ssize(saved)};
    const int64_t found = ceil_div(std::ssize(stack.pages), c.extent);
    const double seconds = scan_image_frame_seconds(stack, first, settings, run, c.extent);
    const auto time_axis = [&](int64_t frames_a_step) {
        Axis t{.name = "t"};
        calibrate_from_float(t, seconds * static_cast<double>(frames_a_step), "s");
        return t;
    };
    const int64_t frames = run.frames.value_or(found);
    const int64_t a_volume = checked_product(run.slices, frames) + run.flyback;
    // A long run goes on from file to file, and only its last one may be short.
    const int64_t start =
        ScanImageSettings(stack.text).count({"frameNumberAcquisition", "frameNumbers"}).value_or(1);
    const bool is_part =
        run.frames_a_file && (found >= *run.frames_a_file / run.averaged || start > run.averaged);
    const int64_t planned_volumes = is_part ? 1 : run.volumes.value_or(1);
    Plan plan;
    if (run.slices == 1 && run.flyback == 0) {
        plan = {{time_axis(1), std::max(found, is_part ? 1 : frames * planned_volumes)}, c};
    } else if (!run.frames ||
               (is_part && (found % a_volume != 0 || (start - 1) / run.averaged % a_volume != 0))) {
        stack.notices.push_back(stack.files[0].string() +
                                " does not hold whole volumes, so its slices stay along t");
        plan = {{time_axis(1), found}, c};
    } else {
        leave_out_flyback(stack, checked_product(a_volume - run.flyback, c.extent),
                          checked_product(a_volume, c.extent));
        const int64_t volumes = std::max(ceil_div(found, a_volume), planned_volumes);
        // A motor takes its own time between the slices.
        plan = {{time_axis(run.is_fast ? a_volume : 0), volumes},
                {scan_image_depth(settings), run.slices},
                {volumes > 1 ? Axis{.name = "frame"} : time_axis(1), frames},
                c};
    }
    place_in_order(stack, plan);
    return true;
}

bool is_scan_image(const PageTags& first) { return !scan_image_text(first).empty(); }

} // namespace

Dialect scan_image_dialect() {
    return {.name = "scanimage",
            .recognises = is_scan_image,
            .arrange = arrange_scan_image,
            .blocks = scan_image_blocks};
}

} // namespace dicer::tiff
