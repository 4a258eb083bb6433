#include "core/codec/zstd/frame_encoder.h"

#include "core/codec/zstd/handover.h"
#include "core/codec/zstd/literals.h"

#include <algorithm>
#include <cstring>

namespace dicer::zstd {
namespace {

bool is_one_byte(const Block& block) {
    return std::memcmp(block.data, block.data + 1, block.bytes - 1) == 0;
}

uint32_t choose_distance(const Block& block, const Distances& distances) {
    Distances repeats{};
    for (uint32_t sample = 0; sample < distance_samples; ++sample) {
        for (size_t n = 0; n < distances.size(); ++n) {
            repeats[n] += sampled_repeats(block, sample, distances[n]);
        }
    }
    return best_distance(distances, repeats);
}

uint32_t saved_by_matches(const PartedBlock& parted, const ProbeEffort& effort) {
    const MatchProbe probe(parted, effort);
    std::array<Mark, 1U << close_look.slot_bits> marks;
    std::fill_n(marks.begin(), 1U << effort.slot_bits, no_mark);
    for (uint32_t mark = probe.mark_count(); mark-- > 0;) {
        marks[probe.slot_of_mark(mark)] = static_cast<Mark>(mark);
    }
    uint64_t sum = 0;
    for (uint32_t window = 0; window < probe.window_count(); ++window) {
        sum += probe.saving_in(window, marks.data());
    }
    return probe.saved_bytes(sum);
}

// Counts all that is added, and stores as much of it as fits.
class BoundedOutput {
public:
    explicit BoundedOutput(Bytes room) : room_(room) {}

    void add(const uint8_t* first, const uint8_t* end) {
        const auto bytes = static_cast<size_t>(end - first);
        if (size_ + bytes <= room_.size()) {
            std::memcpy(room_.data() + size_, first, bytes);
        }
        size_ += bytes;
    }

    void add_block(Storing storing, const uint8_t* content, uint32_t bytes, bool is_last) {
        std::array<uint8_t, block_header_bytes> header;
        add(header.data(), put_block_header(header.data(), storing, bytes, is_last));
        add(content, content + (storing == Storing::one_byte ? 1 : bytes));
    }

    size_t size_if_whole() const { return size_ <= room_.size() ? size_ : 0; }

private:
    Bytes room_;
    size_t size_ = 0;
};

} // namespace

struct FrameEncoder::Workspace {
    // Parts the block into runs and literals, and returns what that shows.
    Tally prepare(const Block& block, const Distances& distances) {
        runs = {edges.data(), 0, choose_distance(block, distances)};
        std::span<const uint8_t> literals(block.data, block.bytes);
        if (runs.distance > 0) {
            const Parted parted = part_runs(block, runs.distance, edges.data(), kept.data());
            runs.count = parted.run_count;
            literals = {kept.data(), parted.literal_count};
        }
        const auto count = static_cast<uint32_t>(literals.size());
        const uint32_t bits = literal_writer.prepare(literals);
        const PartedBlock parted{block, runs, literals.data(),
                                 count, bits, literal_writer.lengths().data()};
        return probed_tally(parted, distances[0], [&](const ProbeEffort& effort) {
            return saved_by_matches(parted, effort);
        });
    }

    void write(const Block& block, bool is_last, BoundedOutput& out) {
        if (runs.count > 0 || literal_writer.storing() != Storing::raw) {
            const uint8_t* end = write_sequences(runs, literal_writer.write(coded.data()));
            if (const auto bytes = static_cast<uint32_t>(end - coded.data()); bytes < block.bytes) {
                return out.add_block(Storing::compressed, coded.data(), bytes, is_last);
            }
        }
        out.add_block(Storing::raw, block.data, block.bytes, is_last);
    }

    Runs runs;
    LiteralWriter literal_writer;

    std::array<uint16_t, 2 * most_runs> edges;
    alignas(64) std::array<uint8_t, block_bytes + vector_slack> kept;
    std::array<uint8_t, coded_literals_room + sequences_room> coded;
};

FrameEncoder::FrameEncoder() : workspace_(std::make_unique_for_overwrite<Workspace>()) {
    static_assert(sizeof(Workspace) <= frame_encoder_bytes);
}

FrameEncoder::~FrameEncoder() = default;

std::optional<size_t> FrameEncoder::encode(ConstBytes in, const Distances& distances, Bytes out,
                                           Handover handover) {
    const bool may_hand_over = handover == Handover::by_rule;
    if (may_hand_over && in.size() < least_own_frame_bytes) {
        return std::nullopt;
    }
    const auto* data = reinterpret_cast<const uint8_t*>(in.data());
    const auto size = static_cast<uint32_t>(in.size());
    BoundedOutput frame(out);
    std::array<uint8_t, most_frame_header_bytes> header;
    frame.add(header.data(), put_frame_header(header.data(), size));
    Tally tally;
    for (uint32_t start = 0; start < size; start += block_bytes) {
        const Block block{data + start, start, std::min(block_bytes, size - start)};
        const bool is_last = start + block.bytes == size;
        if (is_one_byte(block)) {
            frame.add_block(Storing::one_byte, block.data, block.bytes, is_last);
            continue;
        }
        tally.add(workspace_->prepare(block, distances));
        if (may_hand_over && tally.suits_libzstd(size)) {
            return std::nullopt;
        }
        workspace_->write(block, is_last, frame);
    }

    return frame.size_if_whole();
}

} // namespace dicer::zstd
