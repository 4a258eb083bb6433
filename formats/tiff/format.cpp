#include "formats/tiff/format.h"

#include "core/array/text.h"
#include "core/dataset/leniency.h"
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
    return is_ome_description(probe.head) && is_ome_companion(probe.path) ? Confidence::likely
                                                                          : Confidence::none;
}

std::optional<size_t> number_of(const TiffDocument& document, const std::string& id) {
    const std::vector<Entry>& entries = document.entries;
    if (id.empty() || id == pages_word) {
        return entries.size() == 1 ? std::optional<size_t>(0) : std::nullopt;
    }
    const auto number = to_number<size_t>(std::string_view(id).substr(id.find(':') + 1));
    return number && *number < entries.size() && entries[*number].id == id ? number : std::nullopt;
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

// For --lenient: the pages as they are, if the OME-XML is damaged or no longer fits them.
TiffDocument described_or_plain(const Path& path, Description& assumed) {
    try {
        TiffDocument document = read_tiff_document(path, false, true);
        for (size_t n = 0; document.ome && n < document.entries.size(); ++n) {
            read_stack(document, n);
        }
        return document;
    } catch (const Damage& damage) {
        const std::string_view fault = damage.what();
        tolerate({.fault = std::string(fault.substr(0, fault.find("; --array"))),
                  .way_round = "reads the pages as they are",
                  .assumed = "the order and the number of the planes"},
                 true, assumed);
        return read_tiff_document(path, true, true);
    }
}

Container open_tiff(const Path& path, const OpenOptions& options, const Resources& resources) {
    const std::string& array = options.array;
    const bool wants_pages = array.starts_with(pages_word);
    Description assumed;
    const auto document = std::make_shared<const TiffDocument>(
        options.lenient && !wants_pages ? described_or_plain(path, assumed)
                                        : read_tiff_document(path, wants_pages, options.lenient));
    return {.name = path,
            .format = document->ome ? "ome-tiff" : "tiff",
            .entries = document->entries,
            .needs_choice = document->entries.size() > 1 && (array.empty() || array == pages_word),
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
            .uncertain = assumed.uncertain,
            .notices = assumed.notices,
            .held_bytes = document->held_bytes};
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
