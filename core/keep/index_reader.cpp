#include "core/keep/index_reader.h"

#include <algorithm>

namespace dicer {
namespace {

// Two paths of the greatest length, with every byte encoded.
constexpr size_t most_line_bytes = 32 * KiB;

int64_t step_of(const PlainArray& array) { return clamp_to(array.block, array.info.shape)[0]; }

} // namespace

ByteCursor::ByteCursor(PlainArray array) : array_(std::move(array)), read_(array_.open()) {}

int64_t ByteCursor::held_bytes(const PlainArray& array) {
    return array.reader_bytes + step_of(array);
}

ConstBytes ByteCursor::next(int64_t most) {
    if (is_at_end()) {
        damaged("its rest has fewer bytes than its index needs");
    }
    if (held_.empty()) {
        const int64_t step = step_of(array_);
        const int64_t count = std::min(step - position_ % step, array_.info.shape[0] - position_);
        const Bytes bytes = buffer_.reserve(count).first(count);
        read_({{position_}, {count}}, bytes);
        position_ += count;
        held_ = bytes;
    }
    const ConstBytes taken = held_.first(std::min(most, std::ssize(held_)));
    held_ = held_.subspan(taken.size());
    return taken;
}

void ByteCursor::fill(Bytes out) {
    while (!out.empty()) {
        const ConstBytes taken = next(std::ssize(out));
        copy_bytes(taken, out);
        out = out.subspan(taken.size());
    }
}

void ByteCursor::skip(int64_t size) {
    const int64_t of_held = std::min(size, std::ssize(held_));
    if (size - of_held > array_.info.shape[0] - position_) {
        damaged("its rest has fewer bytes than its index needs");
    }
    held_ = held_.subspan(of_held);
    position_ += size - of_held;
}

IndexReader::IndexReader(const StoredRest& rest)
    : record_(parse_rest_record(rest.record)), text_(rest.index) {}

std::optional<std::string> IndexReader::next_line() {
    std::string line;
    while (!line.ends_with('\n')) {
        if (unread_.empty() && text_.is_at_end() && line.empty()) {
            return std::nullopt;
        }
        if (line.size() > most_line_bytes || (unread_.empty() && text_.is_at_end())) {
            damaged("the index of its rest has a line that does not end");
        }
        if (unread_.empty()) {
            const ConstBytes bytes = text_.next(most_line_bytes);
            hash_.update(bytes);
            unread_ = {reinterpret_cast<const char*>(bytes.data()), bytes.size()};
        }
        const size_t count = std::min(unread_.find('\n'), unread_.size() - 1) + 1;
        line += unread_.substr(0, count);
        unread_.remove_prefix(count);
    }
    return line;
}

// As its folder was listed as one, no name can lead through a link.
void IndexReader::check_name(const Listed& listed) {
    const std::string& name = listed.name;
    const size_t last = name.rfind('/') + 1;
    while (!open_folders_.empty() && open_folders_.back().prefix != name.substr(0, last)) {
        open_folders_.pop_back();
    }
    const std::string own = name.substr(last);
    if (own.empty() || own == "." || own == ".." || open_folders_.empty()) {
        damaged("the index of its rest has the name '{}', which lies in none of its folders", name);
    }
    if (std::exchange(open_folders_.back().last_name, own) >= own) {
        damaged("the index of its rest has the name '{}' twice, or out of order", name);
    }
    if (listed.kind == Listed::Kind::folder) {
        open_folders_.push_back({.prefix = name + "/"});
    } else if (listed.kind == Listed::Kind::file) {
        left_in_file_ = listed.size;
        file_has_omissions_ = false;
    }
}

void IndexReader::check_part(const IndexItem& item) {
    int64_t& left = *left_in_file_;
    if (const auto* rest = std::get_if<FromRest>(&item)) {
        left -= rest->size;
    } else if (const auto* mapped = std::get_if<FromArray>(&item)) {
        left -= mapped->size();
    } else if (const auto* omitted = std::get_if<Omitted>(&item)) {
        left -= omitted->size;
        files_with_omissions_ += std::exchange(file_has_omissions_, true) ? 0 : 1;
    }
    const auto* end = std::get_if<FileEnd>(&item);
    if (left < 0 ||
        (end != nullptr && (left > 0 || end->kept_sha256.empty() == file_has_omissions_))) {
        damaged("the index of its rest has a file whose parts do not add up");
    }
    if (end != nullptr) {
        left_in_file_.reset();
    }
}

std::optional<IndexItem> IndexReader::next() {
    const auto line = next_line();
    if (!line) {
        if (hash_.finish() != record_.index_sha256 || left_in_file_ ||
            files_with_omissions_ != record_.files_with_omissions) {
            damaged("the index of its rest is not the one that was recorded");
        }
        return std::nullopt;
    }
    IndexItem item = parse_index_line(*line);
    const auto* listed = std::get_if<Listed>(&item);
    if ((listed != nullptr) == left_in_file_.has_value()) {
        damaged("the index of its rest has a name within a file, or a part outside one");
    }
    if (listed != nullptr) {
        check_name(*listed);
    } else {
        check_part(item);
    }
    return item;
}

} // namespace dicer
