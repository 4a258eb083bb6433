#include "formats/tiff/page_tags.h"

#include "core/store/files.h"

#include <algorithm>
#include <cmath>
#include <set>
#include <tiffio.h>

namespace dicer::tiff {

std::shared_ptr<const PageTags::Opened> PageTags::open(const Path& path) {
    File file = open_input_file(path);
    const int64_t size = file.size();
    const TiffHeader header = read_tiff_header(file);
    return std::make_shared<const Opened>(
        Opened{.path = path, .file = std::move(file), .size = size, .header = header});
}

PageTags::PageTags(const Path& path, uint64_t directory) : source_(open(path)) {
    directory_ = at(directory == 0 ? header().first_directory : directory).directory_;
}

PageTags::PageTags(std::shared_ptr<const Opened> source, uint64_t directory)
    : source_(std::move(source)),
      directory_(read_raw_directory(file(), header(), static_cast<int64_t>(directory))
                     .value_or(RawDirectory{})) {}

PageTags PageTags::at(uint64_t directory) const { return {source_, directory}; }

Shape PageTags::numbers(uint16_t code) const {
    return tag_numbers(file(), header(), directory_.find(code));
}

int64_t PageTags::number(uint16_t code, int64_t otherwise) const {
    const Shape values = numbers(code);
    return values.empty() ? otherwise : values[0];
}

std::optional<double> PageTags::real(uint16_t code) const {
    constexpr int64_t most_bytes = 64;
    const RawTag* tag = directory_.find(code);
    if (tag == nullptr || tag->value.size == 0 || tag->value.size > most_bytes) {
        return std::nullopt;
    }
    const Json values = tag_json(file(), header(), *tag);
    if (!values.is_array() || !values[0].is_number()) {
        return std::nullopt;
    }
    const bool is_fraction = tag->type == TIFF_RATIONAL || tag->type == TIFF_SRATIONAL;
    const double value = values[0].get<double>() / (is_fraction ? values[1].get<double>() : 1);
    return std::isfinite(value) ? std::optional(value) : std::nullopt;
}

int64_t PageTags::offset_of(uint16_t code) const {
    const RawTag* tag = directory_.find(code);
    return tag == nullptr ? 0 : tag->value.offset;
}

std::string PageTags::bytes(uint16_t code, int64_t most) const {
    const RawTag* tag = directory_.find(code);
    return tag == nullptr ? ""
                          : bytes_in(file(), {tag->value.offset, std::min(tag->value.size, most)});
}

std::string PageTags::text(uint16_t code, int64_t most) const {
    std::string value = bytes(code, most);
    value.resize(std::min(value.find('\0'), value.size()));
    return value;
}

std::string PageTags::bytes_at(ByteRange range) const {
    const bool fits = range.offset >= 0 && range.size >= 0 && range.size <= max_metadata_bytes &&
                      range.offset <= source_->size - range.size;
    return fits ? bytes_in(file(), range) : "";
}

std::string for_each_page(const PageTags& first,
                          const std::function<void(const PageTags&)>& visit) {
    std::set<int64_t> visited;
    for (PageTags page = first;
         !page.directory().tags.empty() && visited.insert(page.directory().extent.offset).second;
         page = page.at(page.directory().next)) {
        visit(page);
        if (page.directory().next == 0) {
            return "";
        }
    }
    return fmt::format("{} is truncated or damaged: cannot read page {}", first.file().name(),
                       visited.size());
}

} // namespace dicer::tiff
