#include "formats/nd2/format.h"

#include "core/array/text.h"
#include "core/dataset/pieces/pieced_container.h"
#include "core/dataset/unread_formats.h"
#include "core/store/files.h"
#include "formats/nd2/nd2_chunks.h"
#include "formats/nd2/nd2_file.h"

#include <string_view>

namespace dicer::nd2 {
namespace {

using namespace std::string_view_literals;

// The oldest files are JPEG 2000 containers, which end in a map of their boxes.
bool is_oldest_kind(const Probe& probe) {
    constexpr std::string_view box_map_mark = "LABORATORY IMAGING ND BOX MAP";
    constexpr int64_t trailer_bytes = 40;
    if (!probe.head.starts_with("\0\0\0\x0CjP  "sv)) {
        return false;
    }
    const File file = open_input_file(probe.path);
    return lower_case(bare_name(probe.path).extension().string()) == ".nd2" ||
           (file.size() > trailer_bytes &&
            bytes_in(file, {file.size() - trailer_bytes, trailer_bytes}).starts_with(box_map_mark));
}

Confidence probe_nd2(const Probe& probe) {
    return has_nd2_signature(probe.head) || is_oldest_kind(probe) ? Confidence::marked
                                                                  : Confidence::none;
}

Container open_nd2(const Path& path, const OpenOptions& options, const Resources& resources) {
    const auto file = std::make_shared<const File>(open_input_file(path));
    if (!has_nd2_signature(file->head(KiB))) {
        refuse_with_bioformats(path, "a legacy ND2 file, in a JPEG 2000 container");
    }
    return pieced_container(path, read_nd2_file(file, options.lenient), options, resources);
}

} // namespace

Format table_row() { return {.title = "ND2", .probe = probe_nd2, .open = open_nd2}; }

} // namespace dicer::nd2
