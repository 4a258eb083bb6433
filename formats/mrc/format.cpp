#include "formats/mrc/format.h"

#include "core/codec/gzip_file.h"
#include "core/dataset/flat/volume_file.h"
#include "core/store/files.h"
#include "formats/mrc/deltavision.h"
#include "formats/mrc/mrc_header.h"

#include <algorithm>

namespace dicer::mrc {
namespace {

Confidence probe_mrc(const Probe& probe) {
    const bool fits = probe.may_search && !probe.head.empty() &&
                      is_mrc_header(contents_head(probe), open_input_file(probe.path).size());
    return fits ? Confidence::plausible : Confidence::none;
}

Container open_mrc(const Path& path, const OpenOptions& options, const Resources& resources) {
    const File file = open_input_file(path);
    const std::string head = contents_head(file, KiB);
    FlatHeader header = concerning(path.string(), [&] { return parse_mrc_header(head); });
    if (is_deltavision_header(head)) {
        header = parse_mrc_header(
            contents_head(file, std::min(header.layout.offset, most_kept_header_bytes)));
        check_loops(header, head, file.name(), options.lenient);
        if (!is_gzip(file.head(2))) {
            fit_to_planes_found(header, file, options.lenient);
        }
    }
    header.prefix = Prefix::metadata;
    keep_header(header.description, file, header.layout.offset);
    return single_array(path, volume_dataset(header, path, resources.spill_folder));
}

} // namespace

Format table_row() { return {.title = "MRC", .probe = probe_mrc, .open = open_mrc}; }

} // namespace dicer::mrc
