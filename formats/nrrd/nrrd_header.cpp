#include "formats/nrrd/nrrd_header.h"

#include "core/array/error.h"
#include "core/array/text.h"

#include <algorithm>
#include <optional>

namespace dicer::nrrd {
namespace {

constexpr std::string_view blanks = " \t";

std::optional<std::string> field_name(std::string_view spelling) {
    static const std::vector<std::string> known =
        split("dimension type blocksize encoding endian content min max oldmin oldmax datafile "
              "lineskip byteskip number sampleunits sizes spacings thicknesses axismins axismaxs "
              "centers labels units kinds space spacedimension spaceunits spaceorigin "
              "spacedirections measurementframe",
              ' ');
    std::string name = lower_case(spelling);
    std::erase_if(name, [](char c) { return blanks.find(c) != std::string_view::npos; });
    if (name == "centerings") {
        return "centers";
    }
    return std::ranges::count(known, name) > 0 ? std::optional(name) : std::nullopt;
}

void take_line(std::string_view line, NrrdHeader& header) {
    const size_t colon = line.find(':');
    const size_t pair = line.find(":=");
    const auto name = colon == pair || colon == std::string_view::npos
                          ? std::nullopt
                          : field_name(line.substr(0, colon));
    if (name) {
        const std::string_view value = trimmed(line.substr(colon + 1));
        if (header.fields.try_emplace(*name, value).first->second != value) {
            damaged("its header has two values for '{}'", line.substr(0, colon));
        }
    } else if (pair != std::string_view::npos) {
        header.keys.emplace_back(line.substr(0, pair));
    } else {
        const bool is_text =
            std::ranges::all_of(line, [](char c) { return c >= ' ' || c == '\t'; });
        damaged("its header has a line that is no field of NRRD{}",
                is_text ? fmt::format(": '{}'", line.substr(0, 60))
                        : "; an empty line must come before the data");
    }
}

bool lists_files(const NrrdHeader& header) {
    const std::string_view value = header.field("datafile");
    return value.substr(0, value.find_first_of(blanks)) == "LIST";
}

// Empty if the header goes on past `head`.
std::optional<NrrdHeader> parse_header(std::string_view head, bool is_all, bool is_named_detached) {
    const size_t first_break = std::min(head.find_first_of("\r\n"), head.size());
    const bool has_lone_returns = head.substr(first_break).starts_with('\r') &&
                                  head.substr(first_break, 3).find('\n') == std::string_view::npos;
    NrrdHeader header;
    for (size_t at = 0; at < head.size();) {
        const size_t end = std::min(head.find(has_lone_returns ? '\r' : '\n', at), head.size());
        if (end == head.size() && !is_all) {
            break;
        }
        const std::string_view line = trimmed(head.substr(at, end - at));
        const bool is_mark = at == 0;
        at = end + 1;
        if (line.empty() && !header.is_detached() && !is_named_detached) {
            header.text = head.substr(0, at);
            return header;
        }
        if (lists_files(header) && !line.empty()) {
            header.listed.emplace_back(line);
        } else if (!is_mark && !line.empty() && !line.starts_with('#')) {
            take_line(line, header);
        }
    }
    header.text = head;
    return is_all ? std::optional(header) : std::nullopt;
}

} // namespace

std::string_view NrrdHeader::field(const std::string& name) const {
    const auto found = fields.find(name);
    return found == fields.end() ? std::string_view() : found->second;
}

std::vector<std::string> NrrdHeader::items(const std::string& name) const {
    std::vector<std::string> found;
    const std::string_view value = field(name);
    for (size_t at = 0; (at = value.find_first_not_of(blanks, at)) != std::string_view::npos;
         ++at) {
        std::string_view ends = blanks;
        if (value[at] == '"' || value[at] == '(') {
            ends = value[at++] == '"' ? "\"" : ")";
        }
        std::string& item = found.emplace_back();
        for (; at < value.size() && ends.find(value[at]) == std::string_view::npos; ++at) {
            at += value.substr(at).starts_with("\\\"") ? 1 : 0;
            item += value[at];
        }
    }
    return found;
}

std::vector<std::string> NrrdHeader::per_axis(const std::string& name, size_t rank) const {
    std::vector<std::string> found = items(name);
    if (!found.empty() && found.size() != rank) {
        damaged("its field '{}' has {} items for {} axes", name, found.size(), rank);
    }
    found.resize(rank);
    std::ranges::reverse(found);
    return found;
}

int64_t NrrdHeader::count(const std::string& name, int64_t least, int64_t otherwise) const {
    if (!fields.contains(name)) {
        return otherwise;
    }
    const auto value = to_number<int64_t>(field(name));
    if (!value || *value < least || *value > max_array_bytes) {
        damaged("its field '{}' must be a whole number from {} up, and is '{}'", name, least,
                field(name).substr(0, 60));
    }
    return *value;
}

std::string_view without_byte_order_mark(std::string_view text) {
    return text.starts_with("\xEF\xBB\xBF") ? text.substr(3) : text;
}

bool has_nrrd_mark(std::string_view head) {
    return without_byte_order_mark(head).starts_with("NRRD00");
}

NrrdHeader read_nrrd_header(const File& file) {
    const std::string mark(without_byte_order_mark(file.head(11)).substr(0, 8));
    if (mark != "NRRD00.0" && (mark < "NRRD0001" || mark > "NRRD0005")) {
        fail("it begins '{}', and dicer reads NRRD0001 to NRRD0005", mark);
    }
    const bool is_named_detached = lower_case(file.name()).ends_with(".nhdr") &&
                                   file.head(max_header_bytes).find("file") != std::string::npos;
    for (const int64_t size : {8 * KiB, 256 * KiB, max_header_bytes}) {
        if (auto header = parse_header(file.head(size), file.size() <= size, is_named_detached)) {
            return std::move(*header);
        }
    }
    fail("its header is past the limit of {}", size_text(max_header_bytes));
}

} // namespace dicer::nrrd
