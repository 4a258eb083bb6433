#include "core/pipeline/copy/chunk_mover.h"

#include "core/array/error.h"
#include "core/array/scalars.h"
#include "core/codec/blosc_frame.h"
#include "core/codec/checksum.h"
#include "core/codec/encode.h"
#include "core/kernels/box_copier.h"
#include "core/layout/view.h"

#include <bzlib.h>
#include <zstd.h>

#include <algorithm>
#include <utility>

namespace dicer {
namespace {

// With the start of the only block, and the size of its only split.
constexpr size_t one_block_header_bytes = BloscHeader::bytes + 8;
constexpr size_t checksum_bytes = 4;
// What is encoded here is rare, and was found incompressible or is all fill.
constexpr int quickest_level = 1;

size_t bzip2_into(ConstBytes in, Bytes out) {
    auto size = static_cast<unsigned>(out.size());
    // It only reads its input, though its signature does not say so.
    if (BZ2_bzBuffToBuffCompress(reinterpret_cast<char*>(out.data()), &size,
                                 const_cast<char*>(reinterpret_cast<const char*>(in.data())),
                                 static_cast<unsigned>(in.size()), quickest_level, 0, 0) != BZ_OK) {
        fail("a chunk grew past the bound that bzip2 promises");
    }
    return size;
}

// One that takes only this step.
Codec codec_for_step(const CodecStep& step) {
    const Filter& filter = step.filter;
    switch (filter.kind) {
    case Filter::shuffle:
        return {.shuffle = Shuffle::byte};
    case Filter::delta:
        return {.delta_row = filter.block, .delta_distance = filter.distance};
    case Filter::zlib:
        return {Compression::zlib, quickest_level};
    case Filter::zstd:
        return {Compression::zstd, quickest_level};
    case Filter::blosc: // each frame names its own compressor
        return {step.blosc_compressor == "zstd" ? Compression::blosc_zstd : Compression::blosc_lz4,
                quickest_level, step.blosc_shuffle};
    default:
        fail("--codec copy: a chunk would have to be encoded with {}, which dicer does not write",
             step_name(step));
    }
}

bool keeps_size(const Filter& filter) {
    return filter.kind == Filter::shuffle || filter.kind == Filter::delta;
}

bool zstd_frame_has_checksum(ConstBytes frame) {
    constexpr size_t descriptor_at = 4;
    constexpr std::byte checksum_flag{0x04};
    return frame.size() > descriptor_at && (frame[descriptor_at] & checksum_flag) != std::byte{0};
}

bool is_framed_as(ZstdFrames wanted, ConstBytes chunk) {
    if (wanted == ZstdFrames::any) {
        return true;
    }
    return ZSTD_findFrameCompressedSize(chunk.data(), chunk.size()) == chunk.size() &&
           (wanted == ZstdFrames::one ||
            ZSTD_getFrameContentSize(chunk.data(), chunk.size()) != ZSTD_CONTENTSIZE_UNKNOWN);
}

} // namespace

int64_t moved_chunk_bound(const LevelCopy& copy) {
    const int64_t body = std::max(stored_bound(copy.from.chunk_bytes()), copy.from.largest_size);
    return body + int64_t{one_block_header_bytes + checksum_bytes};
}

int64_t chunk_mover_bytes(const LevelCopy& copy) {
    const int64_t bytes = copy.from.chunk_bytes();
    return 2 * stored_bound(bytes) +
           encoder_bytes({Compression::zstd, quickest_level, Shuffle::byte}, bytes);
}

ChunkMover::ChunkMover(const LevelCopy& copy, FindChunk find, bool skips_fill)
    : copy_(copy), find_(std::move(find)), skips_fill_(skips_fill),
      header_bytes_(copy.adds_blosc_header ? one_block_header_bytes : 0),
      kept_steps_(copy.from.steps) {
    for (; !kept_steps_.empty() && kept_steps_.back().filter.is_checksum();
         kept_steps_.pop_back()) {
        checksums_.push_back(kept_steps_.back().filter);
    }
    kept_filters_ = filters_in(kept_steps_);
}

size_t ChunkMover::move(const Shape& index, Bytes room) {
    const FoundChunk found = find_(index);
    if (found.object) {
        try {
            return move_stored(found, room);
        } catch (const Damage& damage) {
            damaged("{}: {}", found.name(), damage.what());
        }
    }
    const ChunkForm& form = copy_.from;
    if (skips_fill_ || !form.other_codec.empty()) {
        return 0;
    }
    const Bytes body = room.subspan(header_bytes_);
    fill_box({element_count(form.chunk)}, {body.data(), {std::ssize(form.fill)}}, form.fill);
    return finish(encoded(body.first(form.chunk_bytes()), body).size(), room);
}

size_t ChunkMover::move_stored(const FoundChunk& found, Bytes room) {
    const Bytes space = room.subspan(header_bytes_, room.size() - header_bytes_ - checksum_bytes);
    if (found.object->size == 0) {
        damaged("it is empty");
    }
    Bytes body = room_for(found.object->size, space);
    found.object->read_at(0, body);
    if (found.filters) {
        return finish(recoded(*found.filters, body, space).size(), room);
    }
    for (const Filter& checksum : checksums_) {
        body = without_checksum(checksum, body);
    }
    check_framing(body);
    if (!kept_filters_.empty() && kept_filters_.back().kind == Filter::zstd) {
        if (!is_framed_as(copy_.zstd_frames, body)) {
            return finish(recoded(kept_filters_, body, space).size(), room);
        }
        // The metadata did not tell of this checksum, and a new one must not cover up for it.
        if (copy_.checksum != Checksum::none && checksums_.empty() &&
            zstd_frame_has_checksum(body)) {
            decoder_.decode_exactly(kept_filters_, body, copy_.from.chunk_bytes());
        }
    }
    if (!checksums_.empty() && header_bytes_ == 0 &&
        copy_.checksum ==
            (checksums_.back().kind == Filter::crc32c ? Checksum::crc32c : Checksum::fletcher32)) {
        return body.size() + checksum_bytes; // it is there already
    }
    return finish(body.size(), room);
}

size_t ChunkMover::finish(size_t body_size, Bytes room) {
    const Bytes chunk = room.first(header_bytes_ + body_size);
    if (copy_.adds_blosc_header) {
        write_blosc_header(chunk);
    }
    if (copy_.checksum == Checksum::none) {
        return chunk.size();
    }
    store(&room[chunk.size()],
          copy_.checksum == Checksum::crc32c ? crc32c_of(chunk) : fletcher32_of(chunk));
    return chunk.size() + checksum_bytes;
}

Bytes ChunkMover::recoded(std::span<const Filter> filters, Bytes stored, Bytes room) {
    return encoded(decoder_.decode_exactly(filters, stored, copy_.from.chunk_bytes()), room);
}

// The elements may lie at the start of `room`.
Bytes ChunkMover::encoded(ConstBytes elements, Bytes room) {
    size_t turn = 0;
    for (const CodecStep& step : kept_steps_) {
        const Bytes out = encoded_.at(turn++ % 2).reserve(stored_bound(std::ssize(elements)));
        elements = out.first(
            step.filter.kind == Filter::bzip2
                ? bzip2_into(elements, out)
                : Encoder(codec_for_step(step), step.filter.width).encode(elements, {1}, out));
    }
    const Bytes body = room_for(elements.size(), room);
    if (elements.data() != body.data()) {
        copy_bytes(elements, body);
    }
    return body;
}

// A chunk that was cut short, or is of another shape, shows in its sizes.
void ChunkMover::check_framing(ConstBytes body) const {
    const auto compressor = std::ranges::find_if_not(kept_filters_, keeps_size);
    const auto needed = static_cast<size_t>(copy_.from.chunk_bytes());
    size_t held = needed;
    if (!copy_.from.other_codec.empty()) {
        return;
    }
    if (compressor == kept_filters_.end()) {
        held = body.size();
    } else if (kept_filters_.back().kind == Filter::blosc) {
        if (body.size() < BloscHeader::bytes ||
            load<uint32_t>(&body[BloscHeader::frame_bytes_at]) != body.size()) {
            damaged("its Blosc data is corrupt");
        }
        held = compressor + 1 == kept_filters_.end()
                   ? load<uint32_t>(&body[BloscHeader::chunk_bytes_at])
                   : needed;
    } else if (kept_filters_.back().kind == Filter::zstd) {
        const size_t size = ZSTD_findFrameCompressedSize(body.data(), body.size());
        if (ZSTD_isError(size) != 0) {
            damaged("its zstd data is corrupt ({})", ZSTD_getErrorName(size));
        }
        const auto contents = ZSTD_getFrameContentSize(body.data(), body.size());
        if (compressor + 1 == kept_filters_.end() && size == body.size() &&
            contents != ZSTD_CONTENTSIZE_UNKNOWN) {
            held = contents;
        }
    }
    if (held != needed) {
        damaged("it holds {} bytes where its shape needs {}", held, needed);
    }
}

void ChunkMover::write_blosc_header(Bytes frame) {
    const Filter& compressor = kept_filters_.back();
    const Bytes body = frame.subspan(header_bytes_);
    const int64_t size = copy_.from.chunk_bytes();
    // Blosc takes a split of just its contents' size for uncompressed.
    if (std::ssize(body) == size) {
        copy_bytes(decoder_.decode_exactly({&compressor, 1}, body, size), body);
    }
    const unsigned format =
        compressor.kind == Filter::zlib ? BloscHeader::zlib_format : BloscHeader::zstd_format;
    const BloscHeader header{.flags = BloscHeader::byte_shuffled | BloscHeader::not_split | format,
                             .typesize = static_cast<size_t>(copy_.to.steps[0].filter.width),
                             .chunk_bytes = static_cast<size_t>(size),
                             .block_bytes = static_cast<size_t>(size),
                             .frame_bytes = frame.size()};
    header.write(frame);
    store(&frame[BloscHeader::bytes], static_cast<uint32_t>(BloscHeader::bytes + 4));
    store(&frame[BloscHeader::bytes + 4], static_cast<uint32_t>(body.size()));
}

} // namespace dicer
