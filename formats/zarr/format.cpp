#include "formats/zarr/format.h"

#include "formats/zarr/replaceable.h"
#include "formats/zarr/zarr_authorship.h"
#include "formats/zarr/zarr_collections.h"
#include "formats/zarr/zarr_input.h"
#include "formats/zarr/zarr_output.h"

namespace dicer::zarr {

Format table_row() {
    const std::vector<std::string> root_files{"zarr.json", ".zarray", ".zgroup"};
    return {.title = "Zarr",
            .probe = probe_zarr,
            .open = open_zarr,
            .outputs = {{.name = "ome-zarr",
                         .suffixes = {".ome.zarr"},
                         .is_folder = true,
                         .holds_several = true,
                         .holds_rest = true,
                         .takes_copies = true,
                         .root_files = root_files,
                         .is_replaceable = is_zarr_output,
                         .authorship = zarr_authorship,
                         .axis_order = ome_axis_order,
                         .write = write_ome_zarr},
                        {.name = "zarr",
                         .suffixes = {".zarr"},
                         .is_folder = true,
                         .holds_several = true,
                         .holds_rest = true,
                         .takes_copies = true,
                         .root_files = root_files,
                         .is_replaceable = is_zarr_output,
                         .authorship = zarr_authorship,
                         .write = write_zarr},
                        {.name = "ozx",
                         .suffixes = {".ozx"},
                         .holds_several = true,
                         .holds_rest = true,
                         .takes_copies = true,
                         .is_replaceable = is_ozx_output,
                         .authorship = ozx_authorship,
                         .axis_order = ome_axis_order,
                         .write = write_ozx}}};
}

} // namespace dicer::zarr
