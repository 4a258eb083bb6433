#include "formats/lif/format.h"

#include "core/dataset/pieces/pieced_container.h"
#include "core/store/files.h"
#include "formats/lif/lif_blocks.h"
#include "formats/lif/lif_file.h"

namespace dicer::lif {
namespace {

Confidence probe_lif(const Probe& probe) {
    return has_lif_signature(probe.head) ? Confidence::marked : Confidence::none;
}

Container open_lif(const Path& path, const OpenOptions& options, const Resources& resources) {
    const auto file = std::make_shared<const File>(open_input_file(path));
    return pieced_container(path, read_lif_file(file, options.lenient), options, resources);
}

} // namespace

Format table_row() { return {.title = "LIF", .probe = probe_lif, .open = open_lif}; }

} // namespace dicer::lif
