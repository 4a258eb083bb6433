// The master file of a DECTRIS Eiger links to data_000001, data_000002, ..., which are one run.
#include "core/array/text.h"
#include "core/dataset/early_stop.h"
#include "core/store/store.h"
#include "formats/hdf5/hdf5_conventions.h"
#include "formats/hdf5/hdf5_links.h"
#include "formats/hdf5/joined_frames.h"

#include <algorithm>
#include <cmath>

namespace dicer::hdf5 {
namespace {

constexpr std::string_view part_prefix = "data_";
constexpr size_t part_digits = 6;

std::optional<int64_t> part_number(const std::string& name) {
    if (!name.starts_with(part_prefix) || name.size() != part_prefix.size() + part_digits) {
        return std::nullopt;
    }
    return to_number<int64_t>(name.substr(part_prefix.size()));
}

// Links that lead nowhere count too.
std::vector<std::string> linked_parts(const H5Id& file, const std::string& group) {
    std::vector<std::string> paths;
    for (const std::string& name :
         h5_exists(file, group) ? h5_children(h5_open(file, group)) : std::vector<std::string>{}) {
        if (part_number(name)) {
            paths.push_back(join_keys(group, name));
        }
    }
    return paths;
}

// 0 if it is absent.
double detector_setting(const H5Id& file, const std::string& name) {
    const std::string path = "/entry/instrument/detector/" + name;
    const auto values = h5_exists(file, path) ? h5_values(h5_open(file, path)) : std::vector{0.0};
    return values.size() == 1 && std::isfinite(values[0]) ? values[0] : 0;
}

Axis detector_axis(const H5Id& file, const char* name, const std::string& setting,
                   const char* usual_unit) {
    Axis axis{.name = name};
    if (const double step = detector_setting(file, setting); step > 0) {
        const std::string unit =
            h5_string(h5_open(file, "/entry/instrument/detector/" + setting), "units");
        calibrate_from_float(axis, step, unit.empty() ? usual_unit : unit);
    }
    return axis;
}

// 0 if the master does not say.
int64_t planned_frames(const H5Id& file) {
    const double frames = detector_setting(file, "detectorSpecific/nimages") *
                          std::max(1.0, detector_setting(file, "detectorSpecific/ntrigger"));
    return frames > 0 && frames < 0x1p53 ? static_cast<int64_t>(frames) : 0;
}

Json single_values(const H5Id& file, const std::vector<Entry>& entries) {
    Json values;
    for (const Entry& entry : entries) {
        if (entry.role != Role::note) {
            continue;
        }
        const H5Id dataset = h5_open(file, entry.id);
        if (const std::vector<std::string> texts = h5_texts(dataset); texts.size() == 1) {
            values[entry.id] = texts[0];
        } else if (const auto numbers = h5_values(dataset);
                   numbers.size() == 1 && std::isfinite(numbers[0])) {
            values[entry.id] = numbers[0];
        }
    }
    return values;
}

void check_part(const Hdf5Array& part, const ArrayInfo& first, int64_t frames_before,
                double first_number) {
    const ArrayInfo& info = part.description.info;
    if (info.rank() != first.rank() || info.type != first.type ||
        !std::equal(info.shape.begin() + 1, info.shape.end(), first.shape.begin() + 1)) {
        damaged("{} does not continue the run: it is {} {}, and the first part is {} {}", part.name,
                to_text(info.shape, " x "), type_name(info.type), to_text(first.shape, " x "),
                type_name(first.type));
    }
    const std::vector<double> stated = h5_numbers(part.dataset, "image_nr_low");
    if (const double expected = first_number + static_cast<double>(frames_before);
        stated.size() == 1 && stated[0] != expected) {
        damaged("{} does not continue the run: it starts with frame {}, not {}; --array reads one "
                "part",
                part.name, stated[0], expected);
    }
}

} // namespace

std::optional<EigerRun> find_eiger_run(const H5Id& file) {
    // The first firmware had no group for the links.
    for (const char* group : {"/entry/data", "/entry"}) {
        EigerRun run{.id = group, .parts = linked_parts(file, group)};
        if (run.parts.empty()) {
            continue;
        }
        int64_t expected = std::min<int64_t>(1, *part_number(Path(run.parts[0]).filename()));
        const auto absent = std::ranges::find_if(run.parts, [&](const std::string& path) {
            return part_number(Path(path).filename()) != expected++ || !h5_exists(file, path);
        });
        run.first_absent = absent == run.parts.end() ? "" : *absent;
        run.has_later_parts = std::any_of(absent, run.parts.end(), [&](const std::string& path) {
            return h5_exists(file, path);
        });
        run.parts.erase(absent, run.parts.end());
        if (run.parts.empty()) {
            // What is no link to another file, or does not count from the start, is no such run.
            return run.has_later_parts && h5_exists(file, run.first_absent) ? std::nullopt
                                                                            : std::optional(run);
        }
        const H5Id first = h5_open(file, run.parts[0]);
        if (H5Iget_type(first) == H5I_DATASET &&
            H5Sget_simple_extent_ndims(H5Id(H5Dget_space(first), "a shape")) >= 3 &&
            (file_of(first) != file_of(file) || H5Aexists(first, "image_nr_low") > 0)) {
            return run;
        }
    }
    return std::nullopt;
}

Dataset open_eiger(const H5Id& file, const EigerRun& run, const std::vector<Entry>& entries,
                   bool lenient) {
    const std::string name = file_of(file);
    const std::string absence = fmt::format("the data file behind {} is missing", run.first_absent);
    if (run.parts.empty()) {
        damaged("{}: {}", name, absence);
    }
    const Hdf5Array first = open_hdf5_array(file, run.parts[0], lenient);
    const std::vector<double> first_number = h5_numbers(first.dataset, "image_nr_low");
    Description description{.format = "hdf5",
                            .dialect = "eiger",
                            .info = first.description.info,
                            .chunk = first.description.chunk,
                            .codec = first.description.codec};
    FrameParts parts;
    for (const std::string& path : run.parts) {
        const Hdf5Array part = open_hdf5_array(file, path, lenient);
        check_part(part, first.description.info, parts.starts.back(),
                   first_number.empty() ? 1 : first_number[0]);
        const Description& own = part.description;
        parts.starts.push_back(checked_product(1, parts.starts.back() + own.info.shape[0]));
        parts.reader_bytes = std::max(parts.reader_bytes, decoder_bytes(part.block_bytes()));
        std::ranges::copy(own.files, std::back_inserter(description.files));
        std::ranges::copy(own.uncertain, std::back_inserter(description.uncertain));
        std::ranges::copy(own.notices, std::back_inserter(description.notices));
    }

    const int64_t found = parts.starts.back();
    const int64_t planned = planned_frames(file);
    // A master may have more links than its run needed.
    if (!run.first_absent.empty() && (found < planned || planned == 0 || run.has_later_parts)) {
        tolerate({.fault = fmt::format("{}: {}, so the run has {}{} planes", name, absence, found,
                                       planned > found ? fmt::format(" of {}", planned) : ""),
                  .way_round = "converts those"},
                 lenient, description);
    } else if (found < planned) {
        tolerate(early_stop(name, {.found = found, .planned = planned}), lenient, description);
    }

    Shape shape = description.info.shape;
    shape[0] = found;
    ArrayInfo& info = description.info = make_array_info(shape, description.info.type);
    if (info.rank() <= 4) { // with an axis for the energy thresholds
        info.axes.front() = detector_axis(file, "t", "frame_time", "s");
        info.axes[1] = {.name = "c"};
        info.axes[info.rank() - 2] = detector_axis(file, "y", "y_pixel_size", "m");
        info.axes.back() = detector_axis(file, "x", "x_pixel_size", "m");
    }
    keep_metadata(description, "eiger", single_values(file, entries));
    parts.open = [file, paths = run.parts, lenient](size_t part) {
        const auto lock = lock_hdf5();
        return hdf5_dataset(open_hdf5_array(file, paths[part], lenient));
    };
    return joined_frames(std::move(description), parts);
}

} // namespace dicer::hdf5
