#include "core/keep/rebuilding.h"

#include "core/keep/box_batch.h"
#include "core/keep/index_reader.h"
#include "core/verify/packed.h"
#include "core/verify/window.h"

#include <algorithm>
#include <array>
#include <future>
#include <map>
#include <set>

namespace dicer {
namespace {

constexpr int64_t usual_tile_bytes = 2 * MiB;
// Two for each batch, and two to put elements in order.
constexpr int64_t piece_buffers = 6;
constexpr size_t most_open_arrays = 32;
// What a library that read the source may still hold.
constexpr int64_t spare_bytes = 16 * MiB;

// Whole blocks, and as much of the file's innermost axes as fits.
Shape tile_for(const PlainArray& array, const FromArray& first) {
    AxisOrder order = order_of(first.strides);
    std::stable_partition(order.begin(), order.end(),
                          [&](size_t d) { return first.box.shape[d] == 1; });
    return permuted(lengthened(permuted(array.block, order), permuted(array.info.shape, order),
                               usual_tile_bytes / array.info.type.bytes),
                    inverse(order));
}

void require_within(const FromArray& part, const ArrayInfo& info) {
    if (part.strides.size() != info.rank() || part.element_bytes != info.type.bytes ||
        inside(part.box, info.shape).shape != part.box.shape) {
        damaged("its rest needs elements that the array '{}' does not have", part.array);
    }
}

TiledArray open_for(const Container& output, const FromArray& part) {
    const std::optional<Dataset> dataset = output.open(part.array, 0);
    if (!dataset) {
        damaged("its rest needs the array '{}', which is missing", part.array);
    }
    const PlainArray plain = dataset->plain();
    require_within(part, plain.info);
    return {plain, tile_for(plain, part)};
}

// Adds the files' sizes to the total, and returns the most memory that one thread needs to decode.
int64_t survey(const Container& output, const StoredRest& rest, const Rebuilt& out,
               Progress& progress) {
    std::set<std::string> arrays;
    int64_t total = 0;
    int64_t most = 0;
    bool is_wanted = true;
    IndexReader index(rest);
    while (const auto item = index.next()) {
        if (const auto* listed = std::get_if<Listed>(&*item)) {
            is_wanted = out.wants(*listed);
            total = std::min(total + (is_wanted ? listed->size : 0), max_array_bytes);
        } else if (const auto* part = std::get_if<FromArray>(&*item);
                   part != nullptr && is_wanted && arrays.insert(part->array).second) {
            const TiledArray array = open_for(output, *part);
            const Shape usual{usual_tile_bytes / part->element_bytes};
            most = std::max(
                {most, reading_bytes(array.plain, array.tile), reading_bytes(array.plain, usual)});
        }
    }
    progress.done = 0;
    progress.total = total;
    return most + most_piece_bytes;
}

// The second half of the work: it puts what a batch has decoded in the file's order, and hashes it.
class Merger {
public:
    Merger(const StoredRest& rest, Rebuilt& out, Progress& progress)
        : rest_(rest.bytes), out_(out), progress_(progress) {}

    void merge(BoxBatch& batch) {
        for (const BoxBatch::Step& step : batch.steps()) {
            if (const auto* listed = std::get_if<Listed>(&step.item)) {
                name_ = listed->name;
                is_wanted_ = out_.wants(*listed);
                if (is_wanted_) {
                    out_.begin(*listed);
                }
            } else if (!is_wanted_) {
                const auto* skipped = std::get_if<FromRest>(&step.item);
                rest_.skip(skipped == nullptr ? 0 : skipped->size);
            } else if (const auto* stored = std::get_if<FromRest>(&step.item)) {
                pass_rest(stored->size);
            } else if (const auto* omitted = std::get_if<Omitted>(&step.item)) {
                out_.omit(omitted->size);
                progress_.done += omitted->size;
            } else if (const auto* piece = std::get_if<FromArray>(&step.item)) {
                pass_box(*piece, batch.elements(step));
            } else {
                end_file(std::get<FileEnd>(step.item));
            }
        }
    }

    void finish() const {
        if (!rest_.is_at_end()) {
            damaged("its rest has more bytes than its index needs");
        }
    }

private:
    void pass(ConstBytes bytes) {
        hash_.update(bytes);
        out_.take(bytes);
        progress_.done += std::ssize(bytes);
    }

    void pass_rest(int64_t size) {
        while (size > 0) {
            const ConstBytes bytes = rest_.next(size);
            pass(bytes);
            size -= std::ssize(bytes);
        }
    }

    void pass_box(const FromArray& piece, Bytes elements) {
        if (const AxisOrder axes = piece.long_axes(); !std::ranges::is_sorted(axes)) {
            const Bytes ordered = ordered_.reserve(most_piece_bytes).first(elements.size());
            copy_strided(elements.data(),
                         permuted(packed_strides(piece.box.shape, piece.element_bytes), axes),
                         permuted(piece.box.shape, axes), ordered, piece.element_bytes);
            elements = ordered;
        }
        reverse_words(elements, piece.reversed_bytes);
        if (piece.size() == std::ssize(elements)) {
            pass(elements);
            return;
        }
        const Bytes spaced = spaced_.reserve(most_piece_bytes).first(piece.size());
        int64_t end = 0;
        piece.for_each_run([&](int64_t offset, int64_t size) {
            rest_.fill(spaced.subspan(end, offset - end));
            std::ranges::copy(elements.first(size), spaced.begin() + offset);
            elements = elements.subspan(size);
            end = offset + size;
        });
        pass(spaced);
    }

    void end_file(const FileEnd& end) {
        const std::string& recorded = end.kept_sha256.empty() ? end.sha256 : end.kept_sha256;
        if (const std::string found = hash_.finish(); found != recorded) {
            damaged("{} does not come back as it was: its SHA-256 is {}, and should be {}", name_,
                    found, recorded);
        }
        out_.end_file();
    }

    ByteCursor rest_;
    Rebuilt& out_;
    Progress& progress_;
    std::string name_;
    bool is_wanted_ = true;
    Sha256 hash_;
    Buffer ordered_;
    Buffer spaced_;
};

// One batch is decoded while the one before it is merged.
class Rebuilder {
public:
    Rebuilder(const Container& output, Merger& merger, int64_t batch_room,
              const Resources& resources)
        : output_(output), merger_(merger), batches_{BoxBatch(batch_room, resources),
                                                     BoxBatch(batch_room, resources)} {}

    void add(IndexItem item) {
        if (auto* box = std::get_if<FromArray>(&item)) {
            add_box(*box, array_for(*box));
        } else {
            batch().add(std::move(item));
            pass_on_if_full();
        }
    }

    void finish() {
        pass_on();
        merging_.get();
        merger_.finish();
    }

private:
    BoxBatch& batch() { return batches_.at(turn_); }

    std::shared_ptr<const TiledArray> array_for(const FromArray& part) {
        auto& array = arrays_[part.array];
        if (!array) {
            array = std::make_shared<const TiledArray>(open_for(output_, part));
        }
        require_within(part, array->plain.info);
        return array;
    }

    // Cuts it along its outermost axis, at the edges of tiles and into pieces that are small
    // enough.
    void add_box(const FromArray& part, const std::shared_ptr<const TiledArray>& array) {
        const AxisOrder axes = part.long_axes();
        if (axes.empty()) {
            add_piece(part, array);
            return;
        }
        const size_t d = axes[0];
        const int64_t most = std::max<int64_t>(1, most_piece_bytes / part.strides[d]);
        FromArray piece = part;
        for (int64_t at = part.box.origin[d]; at < part.box.end(d); at += piece.box.shape[d]) {
            piece.box.origin[d] = at;
            piece.box.shape[d] =
                std::min({most, part.box.end(d) - at, array->tile[d] - at % array->tile[d]});
            if (piece.size() > most_piece_bytes) {
                add_box(piece, array);
            } else {
                add_piece(piece, array);
            }
            const int64_t gap = piece.box.shape[d] * part.strides[d] - piece.size();
            if (gap > 0 && piece.box.end(d) < part.box.end(d)) {
                add(FromRest{gap});
            }
        }
    }

    void add_piece(const FromArray& piece, const std::shared_ptr<const TiledArray>& array) {
        batch().add(piece, array);
        pass_on_if_full();
    }

    void pass_on_if_full() {
        if (batch().is_full()) {
            pass_on();
        }
    }

    void pass_on() {
        batch().decode();
        if (merging_.valid()) {
            merging_.get();
        }
        merging_ = std::async(std::launch::async, [this, &full = batch()] {
            merger_.merge(full);
            full.clear();
        });
        turn_ = 1 - turn_;
        if (arrays_.size() > most_open_arrays) {
            arrays_.clear();
        }
    }

    const Container& output_;
    Merger& merger_;
    std::map<std::string, std::shared_ptr<const TiledArray>> arrays_;
    std::array<BoxBatch, 2> batches_;
    size_t turn_ = 0;
    std::future<void> merging_; // last, as it waits for the thread that uses the others
};

} // namespace

void rebuild(const Container& output, const StoredRest& rest, Rebuilt& out,
             const Resources& resources, Progress& progress) {
    return_freed_memory();
    Resources left = resources;
    left.held += ByteCursor::held_bytes(rest.index) + ByteCursor::held_bytes(rest.bytes) +
                 piece_buffers * most_piece_bytes;
    // Half of what is free is for the two batches, and half for the threads that decode, unless one
    // of those needs more.
    threads_within(left, 0); // fails before a hostile chunk size is believed
    const int64_t one_thread = survey(output, rest, out, progress) + thread_bytes;
    const int64_t free = left.memory - left.held - process_bytes;
    const int64_t for_threads =
        std::clamp(free / 2, one_thread, one_thread * std::max(1, left.threads));
    const int64_t batch_room = std::max<int64_t>(0, free - for_threads - spare_bytes) / 2;
    left.held += 2 * batch_room;

    Merger merger(rest, out, progress);
    Rebuilder rebuilder(output, merger, batch_room, left);
    IndexReader index(rest);
    bool is_wanted = true;
    while (auto item = index.next()) {
        if (const auto* listed = std::get_if<Listed>(&*item)) {
            is_wanted = out.wants(*listed);
        } else if (const auto* box = std::get_if<FromArray>(&*item); box != nullptr && !is_wanted) {
            item = FromRest{box->size() - element_count(box->box.shape) * box->element_bytes};
        }
        rebuilder.add(std::move(*item));
    }
    rebuilder.finish();
}

} // namespace dicer
