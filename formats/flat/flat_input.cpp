#include "core/pipeline/flat_io.h"
#include "formats/blob/blob_format.h"
#include "formats/flat/flat_formats.h"
#include "formats/flat/flat_header.h"
#include "formats/store/files.h"

namespace dicer {
namespace {

// All payloads and then all selectors, as Julia keeps them: a row-major blob with no descriptor.
Dataset union_dump(const FlatHeader& header, const std::shared_ptr<const File>& file) {
    const ArrayInfo& info = header.description.info;
    Blob blob{.storage = file->name(), .info = info, .levels = {{info.shape}}};
    assign_offsets(blob, header.layout.offset);
    Dataset dataset = blob_dataset(blob, 0, file);
    dataset.description = header.description;
    return dataset;
}

} // namespace

Dataset flat_dataset(const FlatHeader& header, const std::shared_ptr<const File>& file) {
    const ArrayInfo& info = header.description.info;
    return {header.description,
            [=] { return flat_source(info, reading_from(file), header.layout, header.big_endian); },
            [=] { return plain_flat(info, file, header.layout, header.big_endian); }};
}

bool is_npy(const Probe& probe) { return probe.head.starts_with("\x93NUMPY"); }

Dataset open_npy(const Path& path, const OpenOptions& options) {
    require_single_array(path.string(), options);
    const auto file = std::make_shared<const File>(open_input_file(path));
    return flat_dataset(read_npy_header(*file), file);
}

Dataset open_raw(std::string_view name, const std::shared_ptr<const File>& file,
                 const OpenOptions& options) {
    FlatHeader header = raw_header(options);
    if (std::filesystem::is_directory(file->name())) {
        fail("{} is a folder; --shape and --dtype are for a file of raw data", name);
    }
    fit_raw_to_size(header, name, file->size());
    return is_union(header.description.info.type) ? union_dump(header, file)
                                                  : flat_dataset(header, file);
}

} // namespace dicer
