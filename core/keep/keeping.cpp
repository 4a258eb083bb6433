#include "core/keep/keeping.h"

#include "core/keep/sha256.h"
#include "core/store/files.h"
#include "core/system/buffer.h"

#include <algorithm>

namespace dicer {
namespace {

constexpr int64_t hashing_step_bytes = 256 * KiB;

// Reads one file from its start to its end, and hashes it on the way.
class HashedInput {
public:
    HashedInput(const SourceFile& file, std::stop_token stop)
        : file_(open_input_file(file.path)), size_(file.listed.size), stop_(std::move(stop)) {}

    int64_t position() const { return position_; }

    void pass_to(int64_t end, const std::function<void(ConstBytes)>& take) {
        while (position_ < end) {
            if (held_.empty()) {
                read_on();
            }
            const ConstBytes part = held_.first(std::min(end - position_, std::ssize(held_)));
            held_ = held_.subspan(part.size());
            position_ += std::ssize(part);
            hash_.update(part);
            take(part);
        }
    }

    Sha256 hash_so_far() const { return hash_.copy(); }

private:
    void read_on() {
        if (stop_.stop_requested()) {
            fail("the conversion has stopped");
        }
        // A request costs more than a system call does.
        const int64_t step = is_url(file_.name()) ? 2 * MiB : hashing_step_bytes;
        const Bytes bytes = buffer_.reserve(step).first(std::min(step, size_ - position_));
        file_.read_at(position_, bytes);
        held_ = bytes;
    }

    File file_;
    int64_t size_;
    std::stop_token stop_;
    Sha256 hash_;
    Buffer buffer_;
    ConstBytes held_;
    int64_t position_ = 0;
};

class RestStorer {
public:
    RestStorer(Keep keep, RangeList& ranges, RestWriter& writer, std::stop_token stop)
        : record_{.keep = keep}, ranges_(ranges), writer_(writer), stop_(std::move(stop)),
          next_(ranges.take()) {}

    KeptRest store(const std::vector<SourceFile>& files) {
        for (size_t n = 0; n < files.size(); ++n) {
            note(files[n].listed);
            if (files[n].listed.kind == Listed::Kind::file) {
                store_contents(files[n], n);
            }
        }
        record_.index_sha256 = index_hash_.finish();
        return {.way_back = record_.way_back(),
                .stored_bytes = writer_.finish(rest_record_json(record_)),
                .hashes = std::move(hashes_)};
    }

private:
    void note(const IndexItem& item) {
        const std::string line = index_line(item);
        index_hash_.update(bytes_of(line));
        writer_.add_to_index(bytes_of(line));
    }

    void store_contents(const SourceFile& file, size_t number) {
        HashedInput input(file, stop_);
        std::optional<Sha256> kept; // the same as the file's own, up to the first omission
        const auto skip = [&](ConstBytes bytes) {
            if (kept) {
                kept->update(bytes);
            }
        };
        const auto store = [&](ConstBytes bytes) {
            skip(bytes);
            writer_.add_bytes(bytes);
        };
        const auto store_up_to = [&](int64_t end) {
            if (end > input.position()) {
                note(FromRest{end - input.position()});
                input.pass_to(end, store);
            }
        };
        for (; next_ && next_->file == number; next_ = ranges_.take()) {
            const PlacedRange& range = *next_;
            store_up_to(range.offset);
            if (range.mapped) {
                note(*range.mapped);
                range.mapped->for_each_run([&](int64_t offset, int64_t size) {
                    input.pass_to(range.offset + offset, store);
                    input.pass_to(range.offset + offset + size, skip);
                });
                continue;
            }
            if (!kept) {
                kept = input.hash_so_far();
                ++record_.files_with_omissions;
            }
            note(Omitted{range.size});
            input.pass_to(range.offset + range.size, [](ConstBytes) {});
        }
        store_up_to(file.listed.size);
        hashes_.push_back({input.hash_so_far().finish(), kept ? kept->finish() : ""});
        note(hashes_.back());
    }

    RestRecord record_;
    RangeList& ranges_;
    RestWriter& writer_;
    std::stop_token stop_;
    std::optional<PlacedRange> next_;
    Sha256 index_hash_;
    std::vector<FileEnd> hashes_;
};

} // namespace

Keeping::Keeping(Keep keep, const std::vector<SourceFile>& files, RangeList ranges,
                 std::unique_ptr<RestWriter> writer, bool has_thread)
    : files_(files), task_([keep, &files, list = std::move(ranges),
                            out = std::move(writer)](std::stop_token stop) mutable {
          return RestStorer(keep, list, *out, std::move(stop)).store(files);
      }),
      kept_(task_.get_future()) {
    if (has_thread) {
        thread_ = std::jthread(std::move(task_));
    }
}

KeptRest Keeping::finish() {
    if (task_.valid()) {
        task_({});
    }
    KeptRest kept = kept_.get();
    std::ranges::for_each(files_, require_unchanged);
    return kept;
}

} // namespace dicer
