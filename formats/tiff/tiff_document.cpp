#include "formats/tiff/tiff_document.h"

#include "core/system/once.h"
#include "formats/tiff/descriptions.h"
#include "formats/tiff/ome_description.h"

#include <algorithm>
#include <map>

namespace dicer::tiff {
namespace {

// The text, the parser's copy of it, and its nodes.
constexpr int64_t bytes_per_xml_byte = 6;

// Pages of one shape and type, in order of first appearance.
std::vector<std::vector<TiffPage>> group_pages(const std::vector<TiffPage>& pages) {
    // Some cameras mark every page as a reduced copy.
    const bool all_previews = std::ranges::all_of(pages, &TiffPage::is_preview);
    std::vector<std::vector<TiffPage>> groups;
    std::map<PixelFormat, size_t> numbers;
    for (const TiffPage& page : pages) {
        if (all_previews || !page.is_preview) {
            const auto [entry, is_new] = numbers.try_emplace(page.format, groups.size());
            groups.resize(groups.size() + (is_new ? 1 : 0));
            groups[entry->second].push_back(page);
        }
    }
    return groups;
}

// Most programs write a screen's or a printer's resolution whatever the image shows.
void read_plain_resolution(TiffStack& stack, const TiffFile& file) {
    const auto unit = file.tag<uint16_t>(TIFFTAG_RESOLUTIONUNIT, RESUNIT_NONE);
    const float per_inch =
        file.tag<float>(TIFFTAG_XRESOLUTION, 0) * (unit == RESUNIT_INCH ? 1 : 2.54F);
    if (unit != RESUNIT_NONE && per_inch > 301) {
        const char* name = unit == RESUNIT_INCH ? "inch" : "centimeter";
        read_resolution(stack, file, name, name);
    }
}

TiffStack stack_of_group(const TiffDocument& document, size_t number) {
    const std::vector<TiffPage>& pages = *document.pages;
    TiffStack stack{.files = {document.path}, .pages = document.groups.at(number)};
    const auto previews = std::ranges::count(pages, true, &TiffPage::is_preview);
    if (previews > 0 && previews < std::ssize(pages)) {
        stack.notices.push_back(fmt::format("{}: ignoring {} thumbnail, overview or mask page(s)",
                                            document.path.string(), previews));
    }
    if (std::ranges::any_of(pages, &TiffPage::is_mask) && !stack.pages[0].is_mask) {
        stack.not_covered.emplace_back("the mask pages");
    }
    if (stack.pages.size() > 1) {
        stack.shape = {std::ssize(stack.pages)};
        stack.axes.resize(1);
    }
    const TiffFile file(document.path, stack.pages[0].directory);
    read_plain_resolution(stack, file);
    stack.text = page_description(file);
    if (!document.ignores_descriptions && !apply_imagej(stack, file, stack.text)) {
        apply_shaped(stack, stack.text);
    }
    return stack;
}

} // namespace

TiffDocument read_tiff_document(const Path& named, bool ignores_descriptions, bool lenient) {
    const bool is_companion = is_ome_companion(named);
    const Path path = is_companion ? first_file_of_companion(named) : named;
    std::string text = ignores_descriptions ? "" : page_description(TiffFile(path));
    TiffDocument document{.path = path,
                          .pages = std::make_shared<const std::vector<TiffPage>>(read_pages(path)),
                          .ignores_descriptions = ignores_descriptions,
                          .lenient = lenient};
    document.held_bytes = 3 * std::ssize(*document.pages) * int64_t{sizeof(TiffPage)};
    if (is_ome_description(text) || (is_companion && !ignores_descriptions)) {
        document.ome = std::make_shared<const OmeDescription>(path, std::move(text), document.pages,
                                                              is_companion ? named : Path());
        document.entries = document.ome->entries();
        document.held_bytes += bytes_per_xml_byte * std::ssize(document.ome->text());
    } else {
        document.groups = group_pages(*document.pages);
    }
    for (size_t n = 0; n < document.groups.size(); ++n) {
        document.entries.push_back(
            {.id = (ignores_descriptions ? "pages:" : "") + std::to_string(n)});
    }
    document.whole_file = made_on_demand([ome = document.ome] {
        Description file;
        keep_metadata(file, "ome_xml", ome ? ome->text() : "");
        return file;
    });
    return document;
}

TiffStack read_stack(const TiffDocument& document, size_t number) {
    return document.ome ? document.ome->read_stack(number) : stack_of_group(document, number);
}

} // namespace dicer::tiff
