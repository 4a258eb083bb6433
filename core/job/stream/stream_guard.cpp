#include "core/job/stream/stream_guard.h"

#include "core/job/stream/chunk_log.h"
#include "core/job/stream/logged_frames.h"
#include "core/job/stream/margin_journal.h"

#include <atomic>
#include <exception>
#include <mutex>
#include <optional>
#include <utility>
#include <vector>

namespace dicer {

struct StreamGuard::Shared {
    std::function<void()> stop;
    std::function<bool(const Box&)> is_whole;
    std::vector<const RecoveryFolder*> folders;
    std::mutex mutex;
    std::exception_ptr failure; // the first
    std::atomic<bool> has_failed = false;
    std::atomic<bool> has_lost_chunks = false;

    // Returns whether the step was taken, which none is after a failure.
    template <class Step> bool attempt(const Step& step) {
        try {
            if (!has_failed) {
                step();
                return true;
            }
        } catch (const std::exception&) {
            const std::scoped_lock lock(mutex);
            if (!failure) {
                failure = std::current_exception();
                for (const RecoveryFolder* folder : folders) {
                    folder->free_reserve();
                }
                has_failed = true;
                stop();
            }
        }
        return false;
    }

    void raise_failure() const {
        if (!has_failed) {
            return;
        }
        try {
            std::rethrow_exception(failure);
        } catch (const std::exception& error) {
            throw SystemError(error_text(error) +
                              (has_lost_chunks ? "; the last frames could not be saved" : ""));
        }
    }
};

namespace {

class GuardedSink : public Sink {
public:
    GuardedSink(std::shared_ptr<StreamGuard::Shared> shared, const StreamGuard::CreateSink& create,
                WorkingPlace place, const RecoveryFolder& folder)
        : shared_(std::move(shared)), folder_(folder),
          log_(folder.path(), place.path, folder.record().array.value().frame_axis()),
          margins_(folder) {
        place.on_placed = [this](const ChunkPlace& where) { placed_ = where; };
        inner_ = create(place);
    }

    Write place(const ChunkId& id, ConstBytes encoded) override {
        Write write;
        placed_.reset();
        const bool is_placed = shared_->attempt([&] { write = inner_->place(id, encoded); });
        const bool is_logged = is_worth_logging(id);
        // Where a sink cannot tell the place, the recovery folder gets a copy.
        const auto where = encoded.empty() ? std::optional(ChunkPlace{}) : placed_;
        return [=, this](ConstBytes bytes) {
            if (is_logged) {
                insist([&] { margins_.note(id.box); });
            }
            const bool is_written =
                is_placed && (!write || shared_->attempt([&] { write(bytes); }));
            if (is_logged &&
                !(is_written && where && shared_->attempt([&] { log_.note(id, *where, bytes); }))) {
                insist([&] { log_.divert(id, bytes); });
            }
        };
    }

    bool is_selective() const override { return inner_->is_selective(); }
    void survey(size_t level, const Box& box, int threads) override {
        inner_->survey(level, box, threads);
    }
    bool wants(size_t level, const Box& box) override { return inner_->wants(level, box); }

    void draft(const ChunkId& id, ConstBytes encoded) override {
        shared_->attempt([&] {
            margins_.note(id.box);
            if (folder_.record().is_live) {
                inner_->draft(id, encoded);
            } else if (is_worth_logging(id)) {
                log_.draft(id, encoded);
            }
        });
    }

    int64_t show(int64_t frames) override {
        shared_->attempt([&] {
            log_.end_drafts();
            shown_ = inner_->show(frames);
        });
        return shown_;
    }

    std::optional<Source> reopen_cut(const Shape& shape) override {
        std::optional<Source> level;
        if (shared_->attempt([&] { level = inner_->reopen_cut(shape); })) {
            return level;
        }
        const RecordedArray& array = folder_.record().array.value();
        const int64_t frames = shape[array.frame_axis()];
        Progress unseen;
        return LoggedFrames(folder_, array.is_one_frame ? 0 : frames - 1, unseen).source(frames);
    }

    void finish_level(size_t level, const ArrayInfo& info) override {
        shared_->raise_failure();
        inner_->finish_level(level, info);
    }

    Source reopen(size_t level) override { return inner_->reopen(level); }

    void finish(const ArrayInfo& info, const std::optional<StreamDigest>& digest) override {
        inner_->finish(info, digest);
    }

private:
    bool is_worth_logging(const ChunkId& id) {
        return id.level == 0 && shared_->is_whole(id.box) && inner_->wants(0, id.box);
    }

    // Also after a failure, which frees the reserve for it.
    template <class Step> void insist(const Step& step) {
        if (shared_->attempt(step)) {
            return;
        }
        try {
            step();
        } catch (const SystemError&) {
            shared_->has_lost_chunks = true;
        }
    }

    std::shared_ptr<StreamGuard::Shared> shared_;
    const RecoveryFolder& folder_;
    ChunkLog log_;
    MarginJournal margins_;
    std::optional<ChunkPlace> placed_;
    int64_t shown_ = 0;
    std::unique_ptr<Sink> inner_;
};

} // namespace

StreamGuard::StreamGuard(std::function<void()> stop, std::function<bool(const Box&)> is_whole)
    : shared_(std::make_shared<Shared>()) {
    shared_->stop = std::move(stop);
    shared_->is_whole = std::move(is_whole);
}

void StreamGuard::raise_failure() const { shared_->raise_failure(); }

std::unique_ptr<Sink> StreamGuard::guarded(const CreateSink& create, WorkingPlace place,
                                           const RecoveryFolder& folder) {
    shared_->folders.push_back(&folder);
    return std::make_unique<GuardedSink>(shared_, create, std::move(place), folder);
}

} // namespace dicer
