#include "formats/dicom/format.h"

#include "core/array/text.h"
#include "core/dataset/pieces/pieces_dataset.h"
#include "core/store/files.h"
#include "formats/dicom/dicom_inventory.h"
#include "formats/dicom/dicom_record.h"
#include "formats/dicom/series_finding.h"

#include <algorithm>
#include <memory>
#include <optional>
#include <string>
#include <vector>

namespace dicer::dicom {
namespace {

Confidence probe_dicom(const Probe& probe) {
    if (!has_dicom_mark(probe.head)) {
        return starts_with_elements(probe.head) ? Confidence::likely : Confidence::none;
    }
    // The preamble may hold the header of another format. That has it only for an --array of its
    // own.
    const bool is_own_name =
        probe.array.empty() || probe.array == "all" || to_number<size_t>(probe.array);
    return is_own_name ? Confidence::declared : Confidence::likely;
}

Dataset dataset_of(const DicomImage& image, const Resources& resources) {
    return pieces_dataset(image.description, image.pieces, resources);
}

Container open_dicom(const Path& path, const OpenOptions& options, const Resources& resources) {
    const Series series{std::make_shared<const DataSet>(
        read_data_set(open_input_file(path), resources.spill_folder))};
    const DataSet& set = *series[0];
    if (set.is_directory) {
        fail("{} only lists DICOM files; give the folder that holds it", set.name);
    }
    if (!set.pixels) {
        damaged("{} is a DICOM file with no pixel data: it is truncated, or is no image", set.name);
    }
    const auto image = std::make_shared<const DicomImage>(
        read_dicom_image(series, set.name, options.lenient, resources.spill_folder));
    Container container = single_array(path, dataset_of(*image, resources));
    container.take_inventory = [=](const std::vector<std::string>&, Inventory& inventory) {
        take_dicom_inventory(series, *image, resources.spill_folder, inventory);
    };
    container.held_bytes = set.held_bytes() + std::ssize(image->frames) * int64_t{sizeof(Frame)};
    return container;
}

// A series' description is free text, which may name the patient.
std::string series_title(const Series& series) {
    const Frame first{.set = series[0].get()};
    const Json modality = kept_value(first, "Modality");
    const Json number = kept_value(first, "SeriesNumber");
    return std::string(
        trimmed(fmt::format("{} series {}", modality.is_null() ? "" : modality.get<std::string>(),
                            number.is_null() ? "" : number.dump())));
}

// The arrays of a folder.
struct SeriesFolder {
    std::string name;
    FoundSeries found;
    bool lenient = false;
    Resources resources;

    std::string id_of(size_t number) const {
        return found.series.size() == 1 ? "" : std::to_string(number);
    }

    DicomImage image(size_t number) const {
        const std::string id = id_of(number);
        return read_dicom_image(found.series[number],
                                id.empty() ? name : fmt::format("array {} of {}", id, name),
                                lenient, resources.spill_folder);
    }

    std::optional<Dataset> open(const std::string& id, size_t level) const {
        const std::optional<size_t> number = id.empty() ? 0 : to_number<size_t>(id);
        if (!number || *number >= found.series.size()) {
            return std::nullopt;
        }
        require_level(level, 1);
        Dataset dataset = dataset_of(image(*number), resources);
        std::vector<std::string> files;
        for (const auto& set : found.series[*number]) {
            files.push_back(set->name);
        }
        dataset.description.series_files =
            std::make_shared<const std::vector<std::string>>(std::move(files));
        dataset.description.entry = id_of(*number);
        return dataset;
    }

    void take_inventory(const std::vector<std::string>& ids, Inventory& inventory) const {
        for (const std::string& id : ids) {
            const size_t number = to_number<size_t>(id).value_or(0);
            take_dicom_inventory(found.series.at(number), image(number), resources.spill_folder,
                                 inventory);
        }
        for (const std::string& path : found.directories) {
            inventory.add_note(path);
        }
        for (const std::string& path : found.strays) {
            inventory.add_stray(path);
        }
        for (const FolderEntry& entry :
             presence(name) == Presence::folder ? entries_in(name) : std::vector<FolderEntry>{}) {
            if (entry.name.starts_with('.')) {
                inventory.add_stray(Path(name) / entry.name);
            }
        }
    }
};

void note_strays(Container& container, std::vector<std::string> strays) {
    constexpr size_t most_named = 5;
    if (strays.size() > most_named) {
        strays[most_named] = fmt::format("and {} more", strays.size() - most_named);
        strays.resize(most_named + 1);
    }
    if (!strays.empty()) {
        container.notices.push_back("ignoring what is no DICOM image: " + join(strays));
    }
}

Container open_dicom_files(const std::string& name, const std::vector<std::string>& paths,
                           const OpenOptions& options, const Resources& resources) {
    const auto folder =
        std::make_shared<const SeriesFolder>(SeriesFolder{.name = name,
                                                          .found = find_series(paths, resources),
                                                          .lenient = options.lenient,
                                                          .resources = resources});
    const std::vector<Series>& all = folder->found.series;
    Container container{
        .name = name, .format = "dicom", .needs_choice = all.size() > 1 && options.array.empty()};
    for (const Doubt& doubt : folder->found.doubts) {
        tolerate(doubt, options.lenient, container);
    }
    if (all.empty()) {
        damaged("{} has DICOM files, but none with pixel data", name);
    }
    note_strays(container, folder->found.strays);
    for (size_t n = 0; n < all.size(); ++n) {
        container.entries.push_back({.id = folder->id_of(n), .name = series_title(all[n])});
        for (const auto& set : all[n]) {
            container.held_bytes += set->held_bytes();
        }
    }
    container.open = [folder](const std::string& id, size_t level) {
        return folder->open(id, level);
    };
    container.take_inventory = [folder](const std::vector<std::string>& ids, Inventory& inventory) {
        folder->take_inventory(ids, inventory);
    };
    return container;
}

} // namespace

Format table_row() {
    return {.title = "DICOM",
            .probe = probe_dicom,
            .open = open_dicom,
            .open_together = open_dicom_files,
            .keep_notice = "--keep stores all of a DICOM file, so the output holds the patient's "
                           "data too; dicer does not anonymise"};
}

} // namespace dicer::dicom
