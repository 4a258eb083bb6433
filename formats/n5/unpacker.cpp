#include "formats/n5/unpacker.h"

#include "core/array/scalars.h"

#include <libdeflate.h>
#include <lzma.h>
#include <xxhash.h>

#include <algorithm>

namespace dicer::n5 {
namespace {

size_t unxz(ConstBytes in, Bytes out) {
    uint64_t most_memory = 128 * MiB; // the strongest preset takes 65
    size_t read = 0;
    size_t written = 0;
    if (lzma_stream_buffer_decode(&most_memory, LZMA_CONCATENATED, nullptr,
                                  reinterpret_cast<const uint8_t*>(in.data()), &read, in.size(),
                                  reinterpret_cast<uint8_t*>(out.data()), &written,
                                  out.size()) != LZMA_OK) {
        damaged("its xz data is corrupt");
    }
    return written;
}

// The stream of lz4-java: pieces, each after a header of its own, and an empty one at the end.
size_t unlz4_pieces(ConstBytes in, Bytes out) {
    constexpr std::string_view mark = "LZ4Block";
    enum Field : size_t { method = 8, stored_size = 9, plain_size = 13, checksum = 17, body = 21 };
    constexpr unsigned as_it_is = 1;
    constexpr unsigned in_lz4 = 2;
    constexpr uint32_t seed = 0x9747b28c;
    constexpr uint32_t checksum_bits = 0x0fffffff;

    size_t written = 0;
    while (!in.empty()) {
        if (in.size() < body || !std::ranges::equal(in.first(mark.size()), bytes_of(mark)) ||
            load<uint32_t>(&in[stored_size]) > in.size() - body) {
            damaged("its LZ4Block stream is corrupt");
        }
        const ConstBytes stored = in.subspan(body, load<uint32_t>(&in[stored_size]));
        const Bytes plain = room_for(load<uint32_t>(&in[plain_size]), out.subspan(written));
        const unsigned kind = std::to_integer<unsigned>(in[method]) >> 4U;
        if (kind == as_it_is && stored.size() == plain.size()) {
            std::ranges::copy(stored, plain.begin());
        } else if (kind == in_lz4) {
            unlz4(stored, plain);
        } else {
            damaged("its LZ4Block stream is corrupt");
        }
        if (!plain.empty() && (XXH32(plain.data(), plain.size(), seed) & checksum_bits) !=
                                  load<uint32_t>(&in[checksum])) {
            damaged("its LZ4Block checksum does not match");
        }
        written += plain.size();
        in = in.subspan(body + stored.size());
    }
    return written;
}

} // namespace

size_t Unpacker::gunzip_members(ConstBytes in, Bytes out) {
    if (!inflater_) {
        inflater_.reset(libdeflate_alloc_decompressor(), libdeflate_free_decompressor);
    }
    auto* inflater = static_cast<libdeflate_decompressor*>(inflater_.get());
    Bytes room = out;
    while (!in.empty()) {
        size_t read = 0;
        size_t written = 0;
        if (inflater == nullptr ||
            libdeflate_gzip_decompress_ex(inflater, in.data(), in.size(), room.data(), room.size(),
                                          &read, &written) != LIBDEFLATE_SUCCESS) {
            damaged("its gzip data is corrupt");
        }
        in = in.subspan(read);
        room = room.subspan(written);
    }
    return out.size() - room.size();
}

size_t Unpacker::unpacked_size(Packing packing, ConstBytes in, Bytes out) {
    switch (packing) {
    case Packing::gzip:
        return gunzip_members(in, out);
    case Packing::xz:
        return unxz(in, out);
    case Packing::lz4:
        return unlz4_pieces(in, out);
    case Packing::zlib:
        return libraries_.decompress(Filter::zlib, in, out);
    case Packing::bzip2:
        return libraries_.decompress(Filter::bzip2, in, out);
    case Packing::zstd:
        return libraries_.decompress(Filter::zstd, in, out);
    default:
        return libraries_.decompress(Filter::blosc, in, out);
    }
}

void Unpacker::unpack(Packing packing, ConstBytes in, Bytes out) {
    if (const size_t size = unpacked_size(packing, in, out); size != out.size()) {
        damaged("it holds {} bytes where its shape needs {}", size, out.size());
    }
}

// The part of xz's dictionary that is touched is no larger than the block.
int64_t unpacker_bytes(Packing packing, int64_t block_bytes) {
    constexpr int64_t bzip2_bytes = 4 * MiB;
    return packing == Packing::bzip2 ? bzip2_bytes : packing == Packing::xz ? block_bytes : 0;
}

} // namespace dicer::n5
