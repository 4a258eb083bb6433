#pragma once

#include "core/pipeline/target.h"
#include "core/system/buffer.h"

namespace dicer {

// A fixed number of reusable things, each with one owner at a time. The one given back last goes
// out first: it is still in cache, and those never needed are never touched. Not thread-safe.
template <class T> class Ring {
public:
    explicit Ring(int count) : all_(static_cast<size_t>(count)) {
        for (T& item : all_) {
            free_.push_back(&item);
        }
    }

    bool has_free() const { return !free_.empty(); }

    T* take() {
        T* item = free_.back();
        free_.pop_back();
        return item;
    }

    void give_back(T* item) { free_.push_back(item); }

private:
    std::vector<T> all_;
    std::vector<T*> free_;
};

// A box of one level, packed in the source's axis order. Fills write it, and then drains read it.
struct Slot {
    Buffer buffer;
    size_t level = 0;
    Box box;
    View view;
    int64_t fills_left = 0;
    int64_t users = 0;     // drains under way, and 1 while more may start
    bool is_whole = false; // all of it is stored, wherever a stream turns out to end
};

struct EncodedChunk {
    ChunkId id;
    ConstBytes bytes;
    Sink::Write write;
};

// Consecutive chunks of one slot, on their way to the sink.
struct Batch {
    Buffer buffer;
    Slot* slot = nullptr;
    std::vector<Box> boxes;
    std::vector<EncodedChunk> chunks;
    bool encoded = false;
    std::optional<int64_t> frame; // where its slot began, if that is of a stream's level 0
};

} // namespace dicer
