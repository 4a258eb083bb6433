#include "formats/nrrd/format.h"

#include "core/array/text.h"
#include "core/dataset/flat/flat_dataset.h"
#include "core/dataset/pieces/pieces_dataset.h"
#include "core/store/files.h"
#include "formats/nrrd/data_files.h"
#include "formats/nrrd/nrrd_volume.h"

#include <algorithm>
#include <memory>
#include <optional>
#include <string>
#include <vector>

namespace dicer::nrrd {
namespace {

// The header NAME.nhdr, if it has NAME.raw or NAME.raw.gz for its data.
std::optional<Path> header_beside(const Path& path) {
    const std::string name = bare_name(path).filename();
    const size_t ending = name.rfind(".raw");
    const Path header =
        with_query_of(path, bare_name(path).replace_filename(name.substr(0, ending) + ".nhdr"));
    if (ending == std::string::npos || !is_file(header)) {
        return std::nullopt;
    }
    try {
        const std::vector<std::string> files =
            data_files_of(read_nrrd_header(open_input_file(header)), header);
        const bool is_its_data = Path(files[0]).lexically_normal() == path.lexically_normal();
        return is_its_data ? std::optional(header) : std::nullopt;
    } catch (const SystemError&) {
        throw;
    } catch (const Error&) {
        return std::nullopt;
    }
}

Confidence probe_nrrd(const Probe& probe) {
    if (has_nrrd_mark(probe.head)) {
        return Confidence::marked;
    }
    return probe.may_search && header_beside(probe.path) ? Confidence::likely : Confidence::none;
}

Dataset raw_dataset(const NrrdVolume& volume, const Resources& resources) {
    const ArrayInfo& info = volume.description.info;
    const auto pieces = std::make_shared<PieceTable>(info.shape, info.type);
    const size_t form = pieces->add_form({.big_endian = volume.big_endian});
    int64_t number = 0;
    for (const DataPart& part : volume.data().parts) {
        const bool is_alone = volume.data().parts.size() == 1;
        const PieceFile file =
            is_alone ? held_file(std::make_shared<const File>(open_input_file(part.path)))
                     : file_named(part.path);
        pieces->add({.box = inside(box_of_part(volume, number++), info.shape),
                     .form = form,
                     .file = pieces->add_file(file),
                     .offset = part.stored.offset});
    }
    return pieces_dataset(volume.description, pieces, resources);
}

// The values are decoded to a temporary file when they are first read.
Dataset encoded_dataset(const std::shared_ptr<const NrrdVolume>& volume) {
    const ArrayInfo& info = volume->description.info;
    const auto copy = std::make_shared<const File>(File::remote(
        volume->header_path, {.size = info.bytes(), .read_at = [volume](int64_t offset, Bytes out) {
                                  volume->data().copy->read_at(offset, out);
                              }}));
    Dataset dataset = flat_dataset(
        {.description = volume->description,
         .layout = strided_layout(info.shape, packed_strides(info.shape, info.type.bytes), 0),
         .big_endian = volume->big_endian},
        copy);
    dataset.description.inventories.clear();
    dataset.storage = [volume](const VisitRange& visit) {
        int64_t number = 0;
        for (const DataPart& part : volume->data().parts) {
            const Box box = box_of_part(*volume, number++);
            if (part.other_bytes == 0 &&
                inside(box, volume->description.info.shape).shape == box.shape) {
                visit({.file = part.path,
                       .offset = part.stored.offset,
                       .box = box,
                       .compressed_bytes = part.stored.size});
            }
        }
    };
    return dataset;
}

Container open_nrrd(const Path& given, const OpenOptions& options, const Resources& resources) {
    const Path path = header_beside(given).value_or(given);
    const auto volume = std::make_shared<const NrrdVolume>(
        read_nrrd_volume(path, options.lenient, resources.spill_folder));
    Dataset dataset = volume->encoding == Encoding::raw ? raw_dataset(*volume, resources)
                                                        : encoded_dataset(volume);
    if (path != given) {
        dataset.description.files.push_back(path);
    }
    Container container = single_array(path, std::move(dataset));
    container.take_inventory = [volume](const std::vector<std::string>&, Inventory& inventory) {
        take_nrrd_inventory(*volume, inventory);
    };
    return container;
}

bool is_data_of_header(const Path& path) { return header_beside(path).has_value(); }

} // namespace

Format table_row() {
    return {.title = "NRRD",
            .probe = probe_nrrd,
            .open = open_nrrd,
            .is_second_of_pair = is_data_of_header};
}

} // namespace dicer::nrrd
