#include "formats/tiff/format.h"

#include "core/array/text.h"
#include "core/dataset/leniency.h"
#include "formats/tiff/dialects/dialects.h"
#include "formats/tiff/ome_description.h"
#include "formats/tiff/tiff_authorship.h"
#include "formats/tiff/tiff_chunks.h"
#include "formats/tiff/tiff_inventory.h"
#include "formats/tiff/tiff_output.h"
#include "formats/tiff/tiff_plain.h"
#include "formats/tiff/tiff_source.h"
#include "formats/tiff/tiff_storage.h"

namespace dicer::tiff {
namespace {

// "pages" or "pages:N" sets the descriptions aside.
constexpr std::string_view pages_word = "pages";

bool is_tiff_header(std::string_view head) {
    using namespace std::string_view_literals;
    return head.starts_with("II*\0"sv) || head.starts_with("MM\0*"sv) ||
           head.starts_with("II+\0"sv) || head.starts_with("MM\0+"sv);
}

Confidence probe_tiff(const Probe& probe) {
    if (is_tiff_header(probe.head)) {
        return Confidence::marked;
    }
    if (!probe.is_folder && is_ndtiff_index(probe.path)) {
        return Confidence::likely;
    }
    return is_ome_description(probe.head) && is_ome_companion(probe.path) ? Confidence::likely
                                                                          : Confidence::none;
}

std::optional<size_t> number_of(const TiffDocument& document, const std::string& id) {
    const std::vector<Entry>& entries = document.entries;
    if (id.empty() || id == pages_word) {
        return document.usual;
    }
    if (const auto number = to_number<size_t>(std::string_view(id).substr(id.find(':') + 1))) {
        return *number < entries.size() && entries[*number].id == id ? number : std::nullopt;
    }
    const auto part = std::ranges::find_if(
        entries, [&](const Entry& entry) { return entry.role != Role::image && entry.name == id; });
    return part == entries.end() ? std::nullopt : std::optional<size_t>(part - entries.begin());
}

// Less a thumbnail that has no number, and the images that a run never reached.
std::vector<Entry> listed_entries(const TiffDocument& document) {
    std::vector<Entry> listed;
    for (size_t n = 0; n < document.entries.size(); ++n) {
        const Entry& entry = document.entries[n];
        const bool is_empty =
            document.lenient && document.ome && document.stacks[n]().pages.empty();
        if (!is_empty && !(entry.is_copy() && entry.id == entry.name)) {
            listed.push_back(entry);
        }
    }
    return listed;
}

Dataset tiff_dataset(const std::shared_ptr<const TiffDocument>& document, size_t number,
                     size_t level, const Resources& resources) {
    const auto image =
        std::make_shared<const TiffImage>(read_tiff_image(*document, number, level, resources));
    Dataset dataset{.description = image->description,
                    .source = [image] { return tiff_source(image); },
                    .plain = [image] { return tiff_plain(image); },
                    .storage = tiff_storage(image),
                    .chunks = tiff_chunks(image)};
    if (!image->record.is_null()) {
        dataset.as_output = [=] { return tiff_stored(*document, number, resources); };
    }
    return dataset;
}

// For --lenient: the pages as they are, if their description is damaged or no longer fits them.
TiffDocument described_or_plain(const Path& path, const TiffOptions& options) {
    try {
        TiffDocument document = read_tiff_document(path, options);
        for (size_t n = 0; n < document.stacks.size() && (n == 0 || document.ome); ++n) {
            document.stacks[n]();
        }
        if (const size_t missing = document.entries.size() - listed_entries(document).size();
            document.ome && missing > 0) {
            if (missing == document.entries.size()) {
                damaged("{} has no plane of those in its OME-XML", path.string());
            }
            tolerate({.fault = fmt::format("{}: the run stopped before {} of its images",
                                           path.string(), missing),
                      .way_round = "leaves those out"},
                     true, document);
        }
        return document;
    } catch (const Damage& damage) {
        const std::string_view fault = damage.what();
        TiffDocument plain =
            read_tiff_document(path, {.ignores_descriptions = true, .lenient = true});
        tolerate({.fault = std::string(fault.substr(0, fault.find("; --array"))),
                  .way_round = "reads the pages as they are",
                  .assumed = "the order and the number of the planes"},
                 true, plain);
        return plain;
    }
}

Container open_tiff(const Path& path, const OpenOptions& options, const Resources& resources) {
    const std::string& array = options.array;
    const TiffOptions own{.ignores_descriptions = array.starts_with(pages_word),
                          .lenient = options.lenient,
                          .names_array = !array.empty(),
                          .parts_positions = options.as_plate};
    const auto document = std::make_shared<const TiffDocument>(
        own.lenient && !own.ignores_descriptions ? described_or_plain(path, own)
                                                 : read_tiff_document(path, own));
    return {.name = path,
            .format = document->format,
            .entries = listed_entries(*document),
            .needs_choice = !document->usual && document->entries.size() > 1 &&
                            (array.empty() || array == pages_word),
            .open =
                [=](const std::string& id, size_t level) {
                    const auto number = number_of(*document, id);
                    return number ? std::optional(tiff_dataset(document, *number, level, resources))
                                  : std::nullopt;
                },
            .take_inventory =
                [document](const std::vector<std::string>& ids, Inventory& inventory) {
                    std::vector<size_t> images(ids.size());
                    std::ranges::transform(ids, images.begin(), [&](const std::string& id) {
                        return number_of(*document, id).value();
                    });
                    take_tiff_inventory(*document, images, inventory);
                },
            .uncertain = document->uncertain,
            .notices = document->notices,
            .held_bytes = document->held_bytes,
            .plates =
                [document] {
                    return document->ome ? document->ome->plates()
                                         : std::vector{plate_of_entries(document->entries)};
                }};
}

bool is_tiff_output(const Path& path, bool finished) {
    return !finished || is_tiff_header(File::open(path).head(KiB));
}

} // namespace

Format table_row() {
    return {.title = "TIFF",
            .probe = probe_tiff,
            .open = open_tiff,
            .outputs = {{.name = "ome-tiff",
                         .other_name = "ome-tif",
                         .suffixes = {".ome.tif", ".ome.tiff", ".ome.btf", ".ome.tf8"},
                         .holds_several = true,
                         .takes_copies = true,
                         .is_replaceable = is_tiff_output,
                         .authorship = tiff_authorship,
                         .axis_order = ome_tiff_axis_order,
                         .write = write_ome_tiff},
                        {.name = "tiff",
                         .other_name = "tif",
                         .suffixes = {".tif", ".tiff", ".btf", ".tf8"},
                         .takes_copies = true,
                         .is_replaceable = is_tiff_output,
                         .authorship = tiff_authorship,
                         .axis_order = tiff_axis_order,
                         .write = write_tiff}}};
}

} // namespace dicer::tiff
