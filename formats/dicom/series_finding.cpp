#include "formats/dicom/series_finding.h"

#include "core/array/text.h"
#include "core/store/files.h"
#include "core/verify/window.h"
#include "formats/dicom/arrangement.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <optional>
#include <set>

namespace dicer::dicom {
namespace {

// Of a file that is neither, both are empty.
struct ParsedFile {
    std::shared_ptr<const DataSet> set;
    std::string fault;
};

bool is_named_like_dicom(const std::string& path) {
    const std::string ending = lower_case(Path(path).extension().string());
    return ending == ".dcm" || ending == ".ima";
}

ParsedFile parse_file(const std::string& path, const Path& spill_folder) {
    if (presence(path) != Presence::file || Path(path).filename().string().starts_with('.')) {
        return {};
    }
    File file = open_input_file(path);
    if (const std::string head = file.head(KiB);
        !has_dicom_mark(head) && !starts_with_elements(head)) {
        const bool should_be = head.empty() ? !is_note_file(path) : is_named_like_dicom(path);
        return {.fault = should_be ? path + " is empty, or is not DICOM" : ""};
    }
    try {
        DataSet set = read_data_set(std::move(file), spill_folder);
        if (!set.pixels && set.other_data.empty() && !set.attributes.text("Rows").empty()) {
            return {.fault = path + " is truncated: it describes pixels, and has none"};
        }
        set.contents = nullptr; // there may be more files than can be open
        return {.set = std::make_shared<const DataSet>(std::move(set))};
    } catch (const Damage& damage) {
        return {.fault = damage.what()};
    }
}

std::vector<std::string> with_files_below(const std::vector<std::string>& paths, int depth) {
    constexpr int max_depth = 8; // as in the standard; a link could lead round in circles
    std::vector<std::string> all;
    for (const std::string& path : paths) {
        if (depth == max_depth || presence(path) != Presence::folder ||
            (!is_url(path) && std::filesystem::is_symlink(path))) {
            all.push_back(path);
            continue;
        }
        std::vector<std::string> inner;
        for (const FolderEntry& entry : entries_in(path)) {
            inner.push_back(entry_of(path, entry.name));
        }
        std::ranges::sort(inner, naturally_before);
        std::ranges::move(with_files_below(inner, depth + 1), std::back_inserter(all));
    }
    return all;
}

// What the files of one array have in common to the letter.
std::vector<std::string_view> series_key(const DataSet& set) {
    const Attributes& tags = set.attributes;
    return {tags.text("SeriesInstanceUID"),
            tags.text("SeriesNumber"),
            tags.text("Rows"),
            tags.text("Columns"),
            tags.text("SamplesPerPixel"),
            tags.text("BitsAllocated"),
            tags.text("PixelRepresentation"),
            set.pixels->is_float ? "float" : ""};
}

// What they have in common but for rounding.
struct Geometry {
    std::optional<Placement> placement;
    std::vector<double> spacing;
    bool stands_alone = false; // a clip, whose frames have no positions of their own

    bool matches(const Geometry& other) const {
        const auto is_near = [](double a, double b) {
            return std::abs(a - b) <= 1e-4 * std::abs(a);
        };
        return !stands_alone && !other.stands_alone &&
               std::ranges::equal(spacing, other.spacing, is_near) &&
               (placement && other.placement ? are_parallel(*placement, *other.placement)
                                             : !placement && !other.placement);
    }
};

Geometry geometry_of(const DataSet& set) {
    const Frame first{.set = &set};
    const std::optional<Placement> placement = placement_of(first);
    return {.placement = placement,
            .spacing = pixel_spacing(first),
            .stands_alone = first.value("NumberOfFrames").value_or(1) > 1 &&
                            (!placement || set.per_frame.empty())};
}

// Some anonymisers give all files one id, so a copy also has the same place and number.
std::vector<std::string_view> copy_key(const DataSet& set) {
    const Frame first{.set = &set};
    return {first.text("SOPInstanceUID"), first.text("SeriesInstanceUID"),
            first.text("InstanceNumber"), first.text("ImagePositionPatient")};
}

class SeriesSorter {
public:
    explicit SeriesSorter(FoundSeries& found) : found_(found) {}

    void add(const std::shared_ptr<const DataSet>& set) {
        const auto [first, is_new] = originals_.try_emplace(copy_key(*set), set.get());
        if (!is_new && !first->first[0].empty()) {
            found_.doubts.push_back(
                {.fault = fmt::format("{} is the same image as {}", set->name, first->second->name),
                 .way_round = "leaves it out"});
            found_.strays.push_back(set->name);
            return;
        }
        Geometry geometry = geometry_of(*set);
        std::vector<Candidate>& alike = candidates_[series_key(*set)];
        auto match = std::ranges::find_if(
            alike, [&](const Candidate& each) { return each.geometry.matches(geometry); });
        if (match == alike.end()) {
            match = alike.insert(match,
                                 {.geometry = std::move(geometry), .number = found_.series.size()});
            found_.series.emplace_back();
        }
        found_.series[match->number].push_back(set);
    }

private:
    struct Candidate {
        Geometry geometry;
        size_t number = 0;
    };

    FoundSeries& found_;
    std::map<std::vector<std::string_view>, const DataSet*> originals_;
    std::map<std::vector<std::string_view>, std::vector<Candidate>> candidates_;
};

} // namespace

FoundSeries find_series(std::vector<std::string> paths, const Resources& resources) {
    if (std::ranges::any_of(paths, [](const std::string& path) {
            return lower_case(Path(path).filename().string()) == "dicomdir";
        })) {
        paths = with_files_below(paths, 0);
    }
    std::vector<ParsedFile> files(paths.size());
    share_out(std::ssize(paths), resources.threads, [&] {
        return [&](int64_t n) { files[n] = parse_file(paths[n], resources.spill_folder); };
    });

    FoundSeries found;
    SeriesSorter sorter(found);
    for (size_t n = 0; n < files.size(); ++n) {
        const ParsedFile& file = files[n];
        if (!file.fault.empty()) {
            found.doubts.push_back({.fault = file.fault,
                                    .way_round = "leaves it out",
                                    .assumed = "the place of " + paths[n]});
        }
        if (file.set && file.set->pixels) {
            sorter.add(file.set);
        } else if (file.set && file.set->is_directory) {
            found.directories.push_back(paths[n]);
        } else {
            found.strays.push_back(paths[n]);
        }
    }
    std::ranges::stable_sort(found.series, {}, [](const Series& series) {
        return first_number(series[0]->attributes.text("SeriesNumber")).value_or(0);
    });
    return found;
}

} // namespace dicer::dicom
