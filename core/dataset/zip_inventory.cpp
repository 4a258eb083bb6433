// libzip does not say where anything lies, so the records are found here. One that is not where it
// should be is not subtracted.
#include "core/dataset/zip_inventory.h"

#include "core/dataset/byte_ledger.h"
#include "core/dataset/header_fields.h"

#include <algorithm>

namespace dicer {
namespace {

constexpr int64_t end_record_bytes = 22;
constexpr int64_t locator_bytes = 20;
constexpr int64_t zip64_end_bytes = 56;
constexpr size_t central_header_bytes = 46;
constexpr int64_t local_header_bytes = 30;

// Empty unless the file has that many bytes there, which start with the mark.
std::string record_at(const File& file, ByteRange range, std::string_view mark) {
    const std::string bytes =
        range.offset >= 0 && range.end() <= file.size() ? bytes_in(file, range) : "";
    return bytes.starts_with(mark) ? bytes : "";
}

std::string_view zip64_field(std::string_view extra) {
    while (extra.size() >= 4) {
        const HeaderFields field{extra};
        const size_t size = std::min<size_t>(field.number<uint16_t>(2), extra.size() - 4);
        if (field.number<uint16_t>(0) == 1) {
            return extra.substr(4, size);
        }
        extra.remove_prefix(4 + size);
    }
    return {};
}

// The local header, the data and any descriptor after it.
ByteRange entry_range(const File& file, const HeaderFields& central, std::string_view extra) {
    std::string_view wide = zip64_field(extra);
    const auto next_number = [&](size_t at) -> int64_t {
        if (central.number<uint32_t>(at) != in_extra_field || wide.size() < 8) {
            return central.number<uint32_t>(at);
        }
        return HeaderFields{std::exchange(wide, wide.substr(8))}.long_size(0);
    };
    const int64_t size = next_number(24);
    const int64_t stored = next_number(20);
    const int64_t offset = next_number(42);
    const std::string header = record_at(file, {offset, local_header_bytes}, "PK\3\4");
    if (header.empty()) {
        return {};
    }
    const HeaderFields local{header};
    const ByteRange local_extra{offset + local_header_bytes + local.number<uint16_t>(26),
                                local.number<uint16_t>(28)};
    int64_t end = local_extra.end() + stored;
    constexpr uint16_t has_descriptor = 8;
    if ((local.number<uint16_t>(6) & has_descriptor) != 0) {
        const bool is_wide = std::max(size, stored) >= in_extra_field ||
                             !zip64_field(record_at(file, local_extra, "")).empty();
        end += (record_at(file, {end, 4}, "PK\7\10").empty() ? 0 : 4) + (is_wide ? 20 : 12);
    }
    return {offset, end - offset};
}

// Subtracts the records that end the archive, and returns where they say its directory is.
ByteRange subtract_end(const File& file, std::string_view usual_comment, ByteLedger& ledger,
                       Inventory& inventory) {
    const int64_t tail_start = std::max<int64_t>(0, file.size() - end_record_bytes - UINT16_MAX);
    const std::string tail = bytes_in(file, {tail_start, file.size() - tail_start});
    const size_t at = tail.rfind("PK\5\6", tail.size() - end_record_bytes);
    if (at == std::string::npos || std::ssize(tail) < end_record_bytes) {
        return {};
    }
    const HeaderFields end{std::string_view(tail).substr(at)};
    const int64_t offset = tail_start + static_cast<int64_t>(at);
    const std::string_view comment = end.bytes.substr(end_record_bytes, end.number<uint16_t>(20));
    ledger.subtract({offset, end_record_bytes + std::ssize(comment)});
    if (!comment.empty() && comment != usual_comment) {
        inventory.add_note("the comment of " + file.name());
    }
    const std::string locator = record_at(file, {offset - locator_bytes, locator_bytes}, "PK\6\7");
    const ByteRange place{locator.empty() ? -1 : HeaderFields{locator}.long_size(8),
                          zip64_end_bytes};
    const std::string wide_end = record_at(file, place, "PK\6\6");
    if (wide_end.empty()) {
        return {end.number<uint32_t>(16), end.number<uint32_t>(12)};
    }
    ledger.subtract({offset - locator_bytes, locator_bytes});
    ledger.subtract(place);
    const HeaderFields wide{wide_end};
    return {wide.long_size(48), wide.long_size(40)};
}

} // namespace

void take_zip_inventory(const File& file, std::string_view usual_comment, Inventory& inventory) {
    ByteLedger ledger(file);
    const ByteRange place = subtract_end(file, usual_comment, ledger, inventory);
    const std::string directory = record_at(file, place, "PK\1\2");
    std::set<std::string_view> names;
    std::string_view left = directory;
    while (left.size() >= central_header_bytes && left.starts_with("PK\1\2")) {
        const HeaderFields central{left};
        const size_t name_bytes = central.number<uint16_t>(28);
        const size_t extra_bytes = central.number<uint16_t>(30);
        const size_t comment_bytes = central.number<uint16_t>(32);
        const size_t bytes = central_header_bytes + name_bytes + extra_bytes + comment_bytes;
        if (bytes > left.size()) {
            break;
        }
        const std::string_view name = left.substr(central_header_bytes, name_bytes);
        ledger.subtract(entry_range(file, central,
                                    left.substr(central_header_bytes + name_bytes, extra_bytes)));
        if (!names.insert(name).second) {
            inventory.add_note(fmt::format("a superseded {} in {}", name, file.name()));
        }
        if (comment_bytes > 0) {
            inventory.add_note(fmt::format("the comment on {} in {}", name, file.name()));
        }
        if (name.starts_with("__MACOSX/") && !name.ends_with('/')) { // which a store does not list
            inventory.add_stray(fmt::format("{}/{}", file.name(), name));
        }
        left.remove_prefix(bytes);
    }
    ledger.subtract({place.offset, std::ssize(directory) - std::ssize(left)});
    ledger.report(inventory);
}

} // namespace dicer
