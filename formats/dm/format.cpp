#include "formats/dm/format.h"

#include "core/dataset/pieces/pieced_container.h"
#include "core/store/files.h"
#include "formats/dm/dm_file.h"
#include "formats/dm/dm_tags.h"

namespace dicer::dm {
namespace {

Confidence probe_dm(const Probe& probe) {
    return is_dm_header(probe.head) ? Confidence::likely : Confidence::none;
}

Container open_dm(const Path& path, const OpenOptions& options, const Resources& resources) {
    const auto file = std::make_shared<const File>(open_input_file(path));
    return pieced_container(path, read_dm_file(file), options, resources);
}

} // namespace

Format table_row() { return {.title = "Gatan DM", .probe = probe_dm, .open = open_dm}; }

} // namespace dicer::dm
