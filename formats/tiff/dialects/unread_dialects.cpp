// Formats whose pages, taken as they are, give a preview or a wrong geometry.
#include "core/dataset/unread_formats.h"
#include "formats/tiff/dialects/dialects.h"

#include <string_view>

namespace dicer::tiff {
namespace {

bool tag_mentions(const PageTags& page, uint16_t code, std::string_view mark) {
    return page.bytes(code, 4 * KiB).find(mark) != std::string::npos;
}

bool holds_electron_events(const PageTags& page) {
    constexpr int64_t first_code = 65000;
    constexpr int64_t last_code = 65002;
    const int64_t compression = page.number(TIFFTAG_COMPRESSION);
    return page.header().word == 8 && compression >= first_code && compression <= last_code;
}

std::string_view unread_dialect(const PageTags& first) {
    constexpr uint16_t argos_tag = 65000;
    if (tag_mentions(first, TIFFTAG_IMAGEDESCRIPTION, "leica-microsystems.com/scn")) {
        return "a Leica SCN slide";
    }
    if (tag_mentions(first, TIFFTAG_XMLPACKET, "<iScan")) {
        return "a Ventana BIF slide";
    }
    if (first.text(TIFFTAG_SOFTWARE, KiB).starts_with("MedScan") &&
        tag_mentions(first, TIFFTAG_IMAGEDESCRIPTION, "OverlapsXY")) {
        return "a Trestle slide";
    }
    if (first.text(argos_tag, KiB).starts_with("<Argos")) {
        return "an Argos AVS slide";
    }
    if (first.bytes_at({8, 3}) == "CR\x02" && first.text(TIFFTAG_MAKE, KiB) == "Canon") {
        return "a Canon CR2 raw photograph";
    }
    if (first.has(TIFFTAG_DNGVERSION) && first.number(TIFFTAG_SUBFILETYPE) != 0) {
        return "a DNG raw photograph";
    }
    return "";
}

} // namespace

void refuse_unread_dialect(const PageTags& first, bool names_array,
                           std::vector<std::string>& notices) {
    const std::string& name = first.file().name();
    // The first page may be the sum of the others.
    if (!names_array && first.header().word == 8 &&
        (holds_electron_events(first) || holds_electron_events(first.at(first.directory().next)))) {
        fail("{} is Thermo Fisher EER, which dicer does not read; RELION's relion_convert_to_tiff "
             "sums its frames into a TIFF",
             name);
    }
    const std::string_view dialect = unread_dialect(first);
    if (dialect.empty()) {
        return;
    }
    if (!names_array) {
        refuse_with_bioformats(name, dialect);
    }
    notices.push_back(fmt::format(
        "{} is {}, whose layout dicer does not read; taking the pages as they are{}", name, dialect,
        dialect.ends_with("slide") ? ", and one of them may show its label" : ""));
}

} // namespace dicer::tiff
