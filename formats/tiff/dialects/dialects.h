// The ways in which instruments arrange a TIFF's pages, beside OME-XML and ImageJ's description.
#pragma once

#include "formats/tiff/private_blocks.h"
#include "formats/tiff/tiff_stack.h"

#include <string>
#include <string_view>
#include <vector>

namespace dicer::tiff {

struct Slide;

// All but the first two members may be null.
struct Dialect {
    std::string_view name;
    bool (*recognises)(const PageTags& first) = nullptr;
    // Where libtiff cannot read the directories as they are.
    PageList (*list_pages)(const PageTags& first) = nullptr;
    // Rearranges the plain stack of the first pages, and returns whether it has.
    bool (*arrange)(TiffStack& stack, const PageTags& first,
                    const std::vector<TiffPage>& pages) = nullptr;
    // In place of that. The slide's main image starts as the first page.
    void (*sort_slide)(Slide& slide, const PageTags& first,
                       const std::vector<TiffPage>& pages) = nullptr;
    PrivateBlocks (*blocks)(const PageTags& first, int64_t page_count) = nullptr;
};

Dialect fluoview_dialect();
Dialect lsm_dialect();
Dialect meta_series_dialect();
Dialect micro_manager_dialect();
Dialect ndpi_dialect();
Dialect ndtiff_dialect();
Dialect philips_dialect();
Dialect qptiff_dialect();
Dialect scan_image_dialect();
Dialect stk_dialect();
Dialect svs_dialect();

// Null if it is of none.
const Dialect* dialect_of(const PageTags& first);
PrivateBlocks private_blocks(const PageTags& first, int64_t page_count);

// Fails for a format that only looks like a plain TIFF. If an array is named, it adds a notice.
void refuse_unread_dialect(const PageTags& first, bool names_array,
                           std::vector<std::string>& notices);

// Takes them out of the stack's description, however its pages are read and whoever saved them
// last.
void leave_out_philips_photos(TiffStack& stack);

bool is_ndtiff_index(const Path& path);
Path first_file_of_ndtiff(const Path& index);

// Electron microscopes leave the pages as they are, and keep the pixel size in a private tag.
void read_electron_calibration(TiffStack& stack, const PageTags& page);
PrivateBlocks electron_blocks(const PageTags& first);

// As `calibrate`, less the noise that a change of unit or a mean leaves in the last digits.
void calibrate_computed(Axis& axis, double scale, std::string_view unit);

// Says so in a notice, and returns false for `arrange` to pass on.
bool ignore_header(TiffStack& stack, std::string_view header);

} // namespace dicer::tiff
