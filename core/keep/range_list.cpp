#include "core/keep/range_list.h"

#include "core/verify/packed.h"

#include <algorithm>
#include <tuple>

namespace dicer {
namespace {

constexpr size_t most_unsorted = 65536;

// Along an axis that steps over all of both, such as from one page to the next.
bool extend_box(FromArray& first, const FromArray& next, int64_t distance) {
    if (first.array != next.array || first.reversed_bytes != next.reversed_bytes) {
        return false;
    }
    const auto d = static_cast<size_t>(
        std::ranges::mismatch(first.box.origin, next.box.origin).in1 - first.box.origin.begin());
    if (d == first.strides.size() || next.box.origin[d] != first.box.end(d) ||
        distance % first.box.shape[d] != 0) {
        return false;
    }
    FromArray both = first;
    both.strides[d] = distance / first.box.shape[d];
    both.box.shape[d] += next.box.shape[d];
    for (size_t e = 0; e < both.strides.size(); ++e) {
        const bool is_aligned = e == d || (first.box.origin[e] == next.box.origin[e] &&
                                           first.box.shape[e] == next.box.shape[e]);
        if (!is_aligned || (first.box.shape[e] > 1 && first.strides[e] != both.strides[e]) ||
            (next.box.shape[e] > 1 && next.strides[e] != both.strides[e])) {
            return false;
        }
    }
    if (!both.is_nested()) {
        return false;
    }
    first = std::move(both);
    return true;
}

// Whether `next` is done with: it has become part of `range`, or its bytes are spoken for.
bool absorb(PlacedRange& range, const PlacedRange& next) {
    const int64_t end = range.offset + range.size;
    if (next.file != range.file) {
        return false;
    }
    const bool continues =
        range.mapped ? next.mapped && next.offset >= end &&
                           extend_box(*range.mapped, *next.mapped, next.offset - range.offset)
                     : !next.mapped && next.offset <= end;
    if (continues) {
        range.size = std::max(end, next.offset + next.size) - range.offset;
    }
    return continues || next.offset < end;
}

} // namespace

RangeList::RangeList(const std::vector<SourceFile>& files, Wanted wanted, Path spill_folder)
    : files_(files), wanted_(wanted), spill_folder_(std::move(spill_folder)) {
    for (uint32_t n = 0; n < files.size(); ++n) {
        if (files[n].listed.kind == Listed::Kind::file) {
            file_numbers_.emplace(resolved_path(files[n].path), n);
        }
    }
}

void RangeList::add(const std::string& array, const Dataset& dataset) {
    const ArrayInfo& info = dataset.description.info;
    if (!dataset.storage || info.bytes() == 0) {
        return;
    }
    std::map<std::tuple<Shape, Shape, bool>, uint32_t> known_forms;
    std::string last_name;
    auto file = file_numbers_.end();
    dataset.storage([&](const StoredRange& range) {
        const bool is_mapped = !range.strides.empty();
        if (!(is_mapped ? wanted_.mapped : wanted_.compressed)) {
            return;
        }
        if (range.file != last_name) {
            last_name = range.file;
            file = file_numbers_.find(resolved_path(last_name));
        }
        if (file == file_numbers_.end()) {
            return;
        }
        Record record{.file = file->second, .offset = range.offset, .size = range.compressed_bytes};
        if (is_mapped) {
            const auto [form, is_new] =
                known_forms.try_emplace({range.box.shape, range.strides, range.big_endian},
                                        static_cast<uint32_t>(forms_.size()));
            if (is_new) {
                forms_.push_back({{.array = array,
                                   .box = range.box,
                                   .strides = range.strides,
                                   .element_bytes = info.type.bytes,
                                   .reversed_bytes = range.big_endian ? word_bytes(info.type) : 1},
                                  info.shape});
            }
            const FromArray& part = forms_[form->second].part;
            record.form = form->second;
            record.size = part.is_nested() ? part.size() : 0;
            record.corner = ravel(range.box.origin, whole(info.shape));
        }
        if (record.size > 0 && record.offset >= 0 &&
            record.size <= files_[record.file].listed.size - record.offset) {
            store(record);
        }
    });
}

void RangeList::store(const Record& record) {
    if (!unsorted_.empty()) {
        Record& last = unsorted_.back();
        if (last.form == 0 && record.form == 0 && last.file == record.file &&
            last.offset + last.size == record.offset) {
            last.size += record.size;
            return;
        }
    }
    if (unsorted_.size() == most_unsorted) {
        spill();
    }
    unsorted_.push_back(record);
}

void RangeList::spill() {
    std::ranges::stable_sort(unsorted_, {},
                             [](const Record& each) { return std::pair(each.file, each.offset); });
    if (!spill_) {
        spill_ = is_sorted_ ? File::in_memory() : File::temporary(spill_folder_);
    }
    const int64_t start = runs_.empty() ? 0 : runs_.back().end;
    spill_->write_at(start * int64_t{sizeof(Record)}, std::as_bytes(std::span(unsorted_)));
    runs_.push_back({.next = start, .end = start + std::ssize(unsorted_)});
    unsorted_.clear();
}

void RangeList::advance(size_t run) {
    Run& own = runs_[run];
    if (own.read.empty()) {
        own.read.resize(std::min<size_t>(own.end - own.next, most_unsorted / runs_.size() + 1));
        spill_->read_at(own.next * int64_t{sizeof(Record)},
                        std::as_writable_bytes(std::span(own.read)));
        own.next += std::ssize(own.read);
        std::ranges::reverse(own.read);
    }
    if (!own.read.empty()) {
        heads_.emplace(std::pair(own.read.back().file, own.read.back().offset), run);
    }
}

std::optional<PlacedRange> RangeList::take_smallest() {
    if (heads_.empty()) {
        return std::nullopt;
    }
    const size_t run = heads_.extract(heads_.begin()).mapped();
    const Record record = runs_[run].read.back();
    runs_[run].read.pop_back();
    advance(run);
    PlacedRange range{.file = record.file, .offset = record.offset, .size = record.size};
    if (record.form != 0) {
        range.mapped = forms_[record.form].part;
        range.mapped->box.origin = unravel(record.corner, forms_[record.form].array_shape);
    }
    return range;
}

std::optional<PlacedRange> RangeList::take() {
    if (!std::exchange(is_sorted_, true)) {
        spill();
        unsorted_.shrink_to_fit();
        for (size_t run = 0; run < runs_.size(); ++run) {
            advance(run);
        }
        ahead_ = take_smallest();
    }
    std::optional<PlacedRange> range = std::exchange(ahead_, take_smallest());
    while (ahead_ && absorb(*range, *ahead_)) {
        ahead_ = take_smallest();
    }
    return range;
}

} // namespace dicer
