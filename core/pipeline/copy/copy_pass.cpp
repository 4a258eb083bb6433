#include "core/pipeline/copy/copy_pass.h"

#include "core/pipeline/copy/chunk_mover.h"
#include "core/pipeline/share.h"
#include "core/system/lookahead.h"

#include <algorithm>
#include <chrono>
#include <condition_variable>
#include <mutex>
#include <optional>
#include <string_view>
#include <utility>
#include <vector>

namespace dicer {
namespace {

// A batch is still in the core's cache when it is written.
constexpr int64_t copied_batch_bytes = 2 * MiB;
constexpr int64_t most_copied_at_once = 64;

struct MovedChunk {
    ChunkId id;
    ConstBytes bytes;
    Sink::Write write;
};

// Each thread reads a batch, waits for its turn to place it, and writes it. So the order of the
// chunks in a file does not depend on timing.
class CopyCrew {
public:
    CopyCrew(const Sweep& sweep, const Plan& plan, Sink& sink, const Box& box, RunResult& result,
             Progress& progress)
        : sweep_(sweep), level_(sweep.goal.level), copy_(*copy_of(plan.target, level_)),
          skips_fill_(plan.target.skips_fill), source_(plan.chunks(level_)), sink_(sink),
          files_(blocks_in(box, sweep.task)), result_(result), progress_(progress) {
        // Under --split, the output's chunks lack an axis of length 1.
        ChunkForm planned = copy_.from;
        planned.chunk = sweep.block;
        planned.order = source_.form.order;
        if (!decode_alike(planned, source_.form)) {
            damaged(
                "the source's chunks have changed in shape or codec since the conversion began");
        }
    }

    void run(Lookahead& ahead) {
        run_on_threads(sweep_.threads, [&] {
            try {
                work(ahead);
            } catch (...) {
                const std::scoped_lock lock(mutex_);
                stopped_ = true;
                turn_changed_.notify_all();
                throw;
            }
        });
    }

private:
    void work(Lookahead& ahead) {
        ChunkMover mover(copy_, source_.open(), skips_fill_);
        const int64_t bound = moved_chunk_bound(copy_);
        Buffer buffer;
        const Bytes room = buffer.reserve(sweep_.batch_chunks * bound);
        std::vector<MovedChunk> batch;
        double reading = 0;
        double writing = 0;
        while (const auto turn = take_batch(batch)) {
            auto start = std::chrono::steady_clock::now();
            Bytes unused = room;
            // Only the last batch is short.
            ahead.in_turn(*turn * sweep_.batch_chunks, std::ssize(batch), [&] {
                for (MovedChunk& chunk : batch) {
                    chunk.bytes = unused.first(mover.move(
                        block_index(chunk.id.box.origin, sweep_.block), unused.first(bound)));
                    unused = unused.subspan(chunk.bytes.size());
                }
            });
            reading += seconds_since(start);
            if (!place(batch, *turn)) {
                return;
            }
            start = std::chrono::steady_clock::now();
            for (const MovedChunk& chunk : batch) {
                if (chunk.write) {
                    chunk.write(chunk.bytes);
                }
            }
            writing += seconds_since(start);
        }
        const std::scoped_lock lock(mutex_);
        seconds_of("read") += reading;
        seconds_of("write") += writing;
    }

    // Returns its turn to be placed; empty if there is no more to do.
    std::optional<int64_t> take_batch(std::vector<MovedChunk>& batch) {
        batch.clear();
        const std::scoped_lock lock(mutex_);
        while (!stopped_ && std::ssize(batch) < sweep_.batch_chunks) {
            if (next_chunk_ < chunks_.size()) {
                batch.push_back({.id = {.level = level_, .box = chunks_[next_chunk_++]}});
            } else if (next_file_ == files_.size()) {
                break;
            } else if (const Box file = files_[next_file_++]; sink_.wants(level_, file)) {
                chunks_ = blocks_in(file, sweep_.block);
                next_chunk_ = 0;
            }
        }
        return batch.empty() ? std::nullopt : std::optional(batches_taken_++);
    }

    // False if another thread has failed.
    bool place(std::vector<MovedChunk>& batch, int64_t turn) {
        std::unique_lock lock(mutex_);
        turn_changed_.wait(lock, [&] { return stopped_ || batches_placed_ == turn; });
        if (stopped_) {
            return false;
        }
        const auto start = std::chrono::steady_clock::now();
        for (MovedChunk& chunk : batch) {
            chunk.write = sink_.place(chunk.id, chunk.bytes);
            const int64_t elements = element_count(chunk.id.box.shape);
            result_.stored_bytes += std::ssize(chunk.bytes);
            result_.placed_elements.at(level_) += elements;
            progress_.done += elements * sweep_.goal.info.type.bytes;
        }
        const double seconds = seconds_since(start);
        seconds_of("place") += seconds;
        result_.serial_seconds += seconds;
        ++batches_placed_;
        turn_changed_.notify_all();
        return true;
    }

    double& seconds_of(std::string_view stage) {
        return result_.stage_seconds.at(std::ranges::find(stage_names, stage) -
                                        stage_names.begin());
    }

    const Sweep& sweep_;
    size_t level_;
    const LevelCopy& copy_;
    bool skips_fill_;
    StoredChunks source_;
    Sink& sink_;
    Tiling files_;
    RunResult& result_;
    Progress& progress_;

    std::mutex mutex_;
    std::condition_variable turn_changed_;
    bool stopped_ = false;
    int64_t next_file_ = 0;
    Tiling chunks_; // of the file before that one
    int64_t next_chunk_ = 0;
    int64_t batches_taken_ = 0;
    int64_t batches_placed_ = 0;
};

} // namespace

bool is_copy(const Sweep& sweep, const Target& target) {
    return sweep.goal.stores && target.copying;
}

Pass plan_copy(const ArrayInfo& info, const Access& access, const Target& target, size_t level,
               const Resources& resources) {
    const LevelCopy& copy = *copy_of(target, level);
    const Grid& grid = target.levels[level];
    const int64_t bound = moved_chunk_bound(copy);
    Sweep sweep{
        .goal = {.info = level_info(target.pyramid, info, level), .access = access, .level = level},
        .piece = grid.chunk,
        .block = grid.chunk,
        .group = grid.chunk,
        .task = file_shape(grid),
        .walk = c_order(info.rank()),
        .batch_chunks = std::clamp<int64_t>(copied_batch_bytes / bound, 1, most_copied_at_once)};
    // A batch may end in another shard than it begins in.
    const int64_t index_bytes = 2 * 16 * element_count(grid_shape(sweep.task, grid.chunk));
    const int64_t per_thread =
        thread_bytes + std::max(access.reader_bytes, decoder_bytes(copy.from.chunk_bytes())) +
        chunk_mover_bytes(copy) + sweep.batch_chunks * bound + index_bytes;
    const int64_t shared = process_bytes + access.shared_bytes;
    const int64_t batches =
        ceil_div(element_count(grid_shape(sweep.goal.info.shape, grid.chunk)), sweep.batch_chunks);
    sweep.threads = static_cast<int>(std::clamp<int64_t>(
        std::min(batches, (resources.memory - shared) / per_thread), 1, resources.threads));
    sweep.memory = shared + sweep.threads * per_thread;
    return {sweep};
}

void run_copy(const Sweep& sweep, const Plan& plan, const MakeScout& scout, Sink& sink,
              const Box& box, RunResult& result, Progress& progress) {
    const Lookahead::Walk walk = [&](Wishes& wishes) {
        const Scout announce = scout();
        for (const Box& file : blocks_in(box, sweep.task)) {
            for (const Box& chunk : sink.wants(0, file) ? blocks_in(file, sweep.block) : Tiling()) {
                wishes.turn(1, [&] { announce(chunk, wishes); });
            }
        }
    };
    Lookahead ahead(scout && sweep.goal.level == 0 ? walk : nullptr, plan.spare_memory);
    CopyCrew(sweep, plan, sink, box, result, progress).run(ahead);
}

} // namespace dicer
