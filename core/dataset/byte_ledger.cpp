#include "core/dataset/byte_ledger.h"

#include <algorithm>

namespace dicer {

void ByteLedger::subtract(ByteRange range) {
    if (range.offset < 0 || range.offset >= size_ || range.size <= 0) {
        return;
    }
    int64_t start = range.offset;
    int64_t end = start + std::min(range.size, size_ - start);
    auto next = taken_.upper_bound(start);
    if (next != taken_.begin() && std::prev(next)->second >= start) {
        --next;
    }
    for (; next != taken_.end() && next->first <= end; next = taken_.erase(next)) {
        start = std::min(start, next->first);
        end = std::max(end, next->second);
    }
    taken_.emplace(start, end);
}

bool ByteLedger::is_subtracted(ByteRange range) const {
    const auto next = taken_.upper_bound(range.offset);
    return range.size == 0 ||
           (next != taken_.begin() && std::prev(next)->second - range.offset >= range.size);
}

ByteRange ByteLedger::trimmed_gap(ByteRange gap) const {
    if (gap.size < 4 * KiB) { // there may be millions
        return without_zeros(file_, gap);
    }
    const std::pair key(gap.offset, gap.size);
    if (const auto known = trimmed_.find(key); known != trimmed_.end()) {
        return known->second;
    }
    return trimmed_[key] = without_zeros(file_, gap);
}

std::vector<ByteRange> ByteLedger::remainder() const {
    std::vector<ByteRange> left;
    int64_t start = 0;
    const auto add_up_to = [&](int64_t end) {
        if (const ByteRange gap = trimmed_gap({start, end - start}); gap.size > 0) {
            left.push_back(gap);
        }
    };
    for (const auto& [first, end] : taken_) {
        add_up_to(first);
        start = end;
    }
    add_up_to(size_);
    return left;
}

void ByteLedger::report(Inventory& inventory) const {
    for (const ByteRange& range : remainder()) {
        inventory.add_data(range_text(file_, range) + ", which dicer cannot account for");
    }
}

ByteRange without_zeros(const File& file, ByteRange range) {
    constexpr int64_t step = 64 * KiB;
    while (range.size > 0) {
        const std::string bytes = bytes_in(file, {range.offset, std::min(step, range.size)});
        const auto zeros =
            static_cast<int64_t>(std::min(bytes.find_first_not_of('\0'), bytes.size()));
        range = {range.offset + zeros, range.size - zeros};
        if (zeros < std::ssize(bytes)) {
            break;
        }
    }
    while (range.size > 0) {
        const int64_t count = std::min(step, range.size);
        const auto kept = static_cast<int64_t>(
            bytes_in(file, {range.end() - count, count}).find_last_not_of('\0') + 1);
        range.size -= count - kept;
        if (kept > 0) {
            break;
        }
    }
    return range;
}

std::string bytes_in(const File& file, ByteRange range) {
    std::string bytes(static_cast<size_t>(range.size), '\0');
    file.read_at(range.offset, std::as_writable_bytes(std::span(bytes)));
    return bytes;
}

std::string range_text(const File& file, ByteRange range) {
    return fmt::format("{} byte{} at offset {} of {}", range.size, range.size == 1 ? "" : "s",
                       range.offset, file.name());
}

} // namespace dicer
