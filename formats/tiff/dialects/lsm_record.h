// The record in a Zeiss LSM's first page, and the blocks that it points to.
#pragma once

#include "formats/tiff/private_blocks.h"
#include "formats/tiff/tiff_pages.h"

#include <string>
#include <vector>

namespace dicer::tiff {

// Each extent is at least 1.
struct LsmRecord {
    int64_t width = 1;
    int64_t height = 1;
    int64_t depth = 1;
    int64_t channels = 1;
    int64_t times = 1;
    int64_t positions = 1;
    int64_t tiles = 1;
    int64_t thumbnail_width = 0;
    int64_t thumbnail_height = 0;
    double x_meters = 0;
    double y_meters = 0;
    double z_meters = 0;
    double seconds = 0;
    int scan_type = 0;
    std::vector<std::string> names;
    std::vector<std::string> colours;
};

bool has_lsm_record(const PageTags& first);
LsmRecord read_lsm_record(const PageTags& first);
PrivateBlocks lsm_blocks(const PageTags& first, int64_t page_count);

// With their true offsets and sizes. A plane that was never written is listed as absent.
PageList list_lsm_pages(const PageTags& first);

} // namespace dicer::tiff
