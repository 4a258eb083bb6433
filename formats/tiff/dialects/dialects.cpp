#include "formats/tiff/dialects/dialects.h"

#include "core/array/text.h"

#include <algorithm>
#include <array>

namespace dicer::tiff {

const Dialect* dialect_of(const PageTags& first) {
    static const std::array all{
        lsm_dialect(),         ndpi_dialect(),   svs_dialect(),           qptiff_dialect(),
        philips_dialect(),     ndtiff_dialect(), micro_manager_dialect(), scan_image_dialect(),
        meta_series_dialect(), stk_dialect(),    fluoview_dialect()};
    const auto* found =
        std::ranges::find_if(all, [&](const Dialect& each) { return each.recognises(first); });
    return found == all.end() ? nullptr : found;
}

PrivateBlocks private_blocks(const PageTags& first, int64_t page_count) {
    const Dialect* dialect = dialect_of(first);
    return dialect != nullptr && dialect->blocks != nullptr ? dialect->blocks(first, page_count)
                                                            : electron_blocks(first);
}

void calibrate_computed(Axis& axis, double scale, std::string_view unit) {
    calibrate(axis, rounded_to_digits(scale, 12), unit);
}

bool ignore_header(TiffStack& stack, std::string_view header) {
    stack.notices.push_back(fmt::format("{}: ignoring {}, which does not fit its {} page(s)",
                                        stack.files[0].string(), header, stack.pages.size()));
    return false;
}

} // namespace dicer::tiff
