#pragma once

#include "core/pipeline/device.h"
#include "core/pipeline/frames.h"

#include <deque>

namespace dicer {

struct Job {
    enum class Kind {
        read,   // a piece of the source into `slot`
        reduce, // that piece into `reduced`; follows its read, or a device's last one of the block
        encode, // scatter and encode a batch
        place,  // the one ordered step: give the batch's chunks their positions
        write,
    };

    Kind kind;
    Slot* slot = nullptr;
    Slot* reduced = nullptr;
    Box piece;
    Batch* batch = nullptr;
};

// A live stream uses each of its spare slots once at the start. So its memory is flat from then on,
// and no pages have to be found just when it has fallen behind.
class SlotRing {
public:
    SlotRing(int count, bool uses_all) : fresh_(count), uses_all_(uses_all) {}

    bool has_free() const { return fresh_.has_free() || used_.has_free(); }
    Slot* take() {
        const bool takes_fresh = uses_all_ ? fresh_.has_free() : !used_.has_free();
        return (takes_fresh ? fresh_ : used_).take();
    }
    void give_back(Slot* slot) { used_.give_back(slot); }

private:
    Ring<Slot> fresh_;
    Ring<Slot> used_{0};
    bool uses_all_;
};

// Which jobs a thread takes.
enum class Jobs { all, reads, all_but_reads };

// Whether the sink wants anything that a sweep makes from this box.
bool is_wanted(const Work& work, Sink& sink, const Box& box);
// The boxes in which a block is read.
Tiling pieces_of(const Work& work, const Box& block);

// Decides what may run next in a sweep. It moves no data and takes no lock, and the order in which
// chunks are placed does not depend on timing.
class Schedule {
public:
    // It asks the sink only which chunks it wants.
    Schedule(const Work& work, Stages& stages, Sink& sink, const Box& region);

    // Empty if all that is left must wait for jobs under way.
    std::optional<Job> next(Jobs kinds = Jobs::all);
    // Returns the job that must follow it at once, if any, unless another thread is to take that.
    std::optional<Job> complete(const Job& job, Jobs kinds = Jobs::all);
    bool finished() const;
    // Whether a thread that waits may now find a read, or work on what was read.
    bool can_read() const;
    bool has_filled() const;

    // Null unless the source is a stream of a growing array.
    const FrameTally* tally() const { return tally_ ? &*tally_ : nullptr; }
    // A part of the piece that is being read has come.
    void note_read(const Box& part);
    // The slot that is being filled, if it has whole frames and all before them are written.
    // Nothing drains it until `let_go`.
    Slot* hold_unfilled();
    void let_go() { held_ = nullptr; }

private:
    // A position in a tiling.
    struct Cursor {
        Tiling tiles;
        int64_t next = 0;

        bool done() const { return next == tiles.size(); }
        Box take() { return tiles[next++]; }
    };

    Cursor walk(const Box& box, const Shape& tile) const;
    Slot* open_slot(SlotRing& ring, size_t level, const Box& box, const Shape& capacity);
    void release(Slot* slot);
    bool find_group();
    bool open_block();
    std::optional<Job> next_read();
    void list_chunks(const Slot& slot);
    std::vector<Box> take_chunks(size_t level);
    std::optional<int64_t> first_frame(const Slot& slot) const;
    void hold_frames(std::optional<int64_t> first);
    void release_frames(std::optional<int64_t> first);
    std::optional<Job> next_encode();
    std::optional<Job> next_after_reading();
    std::optional<Job> complete_read(const Job& job);

    const Sweep& sweep_;
    const Target& target_;
    const Source& source_;
    Stages& stages_;
    Sink& sink_;
    SlotRing slots_;
    SlotRing reduced_slots_;
    Ring<Batch> batches_;

    Cursor tasks_;
    Cursor groups_;
    std::optional<Box> group_; // the next that is wanted
    Cursor blocks_;
    Cursor pieces_;
    Slot* filling_ = nullptr;
    Slot* reducing_ = nullptr;
    bool reading_ = false;
    std::optional<FrameTally> tally_;
    Slot* held_ = nullptr;

    std::deque<Job> to_reduce_;
    std::deque<Slot*> to_drain_;
    std::deque<Cursor> chunks_; // of the first of those, shard by shard
    std::deque<Batch*> to_place_;
    bool placing_ = false;
    std::deque<Batch*> to_write_;
    int running_ = 0;
};

} // namespace dicer
