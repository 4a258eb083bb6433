#include "formats/hdf5/hdf5_filters.h"

#include "core/verify/plain_decoder.h"

#include <algorithm>

namespace dicer::hdf5 {
namespace {

constexpr H5Z_filter_t hdf5_bzip2 = 307;
constexpr H5Z_filter_t hdf5_lzf = 32000;
constexpr H5Z_filter_t hdf5_lz4 = 32004;
constexpr H5Z_filter_t hdf5_bitshuffle = 32008;

// The library passes its filters nothing of the caller's.
thread_local AnyDecoder* lent_decoder = nullptr; // NOLINT(*-non-const-global-variables)

Hdf5Filter bitshuffle_filter(const std::function<int64_t(size_t)>& value) {
    const int64_t width = value(2);
    const int64_t block = value(3);
    switch (width == 0 ? -1 : value(4)) {
    case 0:
        return {hdf5_bitshuffle, "bitshuffle", Filter(Filter::bitshuffle, width, block)};
    case 2:
        return {hdf5_bitshuffle, "bitshuffle-lz4", Filter(Filter::bitshuffle_lz4, width, block)};
    case 3:
        return {hdf5_bitshuffle, "bitshuffle-zstd", Filter(Filter::bitshuffle_zstd, width, block)};
    default:
        damaged("the settings of its bitshuffle filter are not valid");
    }
}

Hdf5Filter filter_from(H5Z_filter_t id, std::span<const unsigned> values, const std::string& name) {
    const auto value = [&](size_t n) -> int64_t { return n < values.size() ? values[n] : 0; };
    switch (id) {
    case H5Z_FILTER_DEFLATE:
        return {id, fmt::format("gzip:{}", value(0)), Filter::zlib};
    case H5Z_FILTER_SHUFFLE:
        return {id, "shuffle", Filter(Filter::shuffle, std::max<int64_t>(1, value(0)))};
    case H5Z_FILTER_FLETCHER32:
        return {id, "fletcher32", Filter::fletcher32};
    case hdf5_blosc:
        return {id, "blosc", Filter::blosc};
    case hdf5_zstd:
        return {id, "zstd", Filter::zstd};
    case hdf5_bzip2:
        return {id, "bzip2", Filter::bzip2};
    case hdf5_lzf:
        return {id, "lzf", Filter::lzf};
    case hdf5_lz4:
        return {id, "lz4", Filter::lz4_blocks};
    case hdf5_bitshuffle:
        return bitshuffle_filter(value);
    default:
        return {id, name.empty() ? std::to_string(id) : name, std::nullopt};
    }
}

// The library does not say how large a chunk is, so the room grows until it fits.
Bytes decode_unsized(AnyDecoder& decoder, const Filter& filter, Bytes stored) {
    for (int64_t most = 8 * std::ssize(stored) + 64 * MiB;; most *= 8) {
        try {
            return decoder.decode({&filter, 1}, stored, std::min(most, max_chunk_bytes));
        } catch (const Damage&) {
            if (most >= max_chunk_bytes) {
                throw;
            }
        }
    }
}

// It returns 0 for a failure. dicer never asks the library to encode.
template <H5Z_filter_t id>
size_t undo_for_library(unsigned flags, size_t count, const unsigned* values, size_t size,
                        size_t* capacity, void** buffer) {
    try {
        if ((flags & H5Z_FLAG_REVERSE) == 0) {
            return 0;
        }
        PlainDecoder plain;
        AnyDecoder& decoder = lent_decoder != nullptr ? *lent_decoder : plain;
        const Bytes decoded = decode_unsized(decoder, *filter_from(id, {values, count}, "").own,
                                             {static_cast<std::byte*>(*buffer), size});
        void* result = H5allocate_memory(decoded.size(), false);
        if (result == nullptr) {
            return 0;
        }
        std::ranges::copy(decoded, static_cast<std::byte*>(result));
        H5free_memory(std::exchange(*buffer, result));
        return *capacity = decoded.size();
    } catch (const std::exception&) {
        return 0;
    }
}

template <H5Z_filter_t id> void register_filter(const char* name) {
    const H5Z_class2_t filter{H5Z_CLASS_T_VERS,    id, 1, 1, name, nullptr, nullptr,
                              undo_for_library<id>};
    h5_checked(H5Zregister(&filter), "a filter");
}

} // namespace

std::vector<Hdf5Filter> read_filters(const H5Id& creation) {
    std::vector<Hdf5Filter> filters;
    for (int n = 0; n < H5Pget_nfilters(creation); ++n) {
        std::array<unsigned, 16> values{};
        size_t count = values.size();
        std::array<char, 128> name{};
        const H5Z_filter_t id =
            h5_checked(H5Pget_filter2(creation, static_cast<unsigned>(n), nullptr, &count,
                                      values.data(), name.size(), name.data(), nullptr),
                       "its filters");
        filters.push_back(filter_from(id, values, name.data()));
        filters.back().values.assign(values.begin(),
                                     values.begin() + std::min(count, values.size()));
    }
    return filters;
}

LentDecoder::LentDecoder(AnyDecoder& decoder) { lent_decoder = &decoder; }

LentDecoder::~LentDecoder() { lent_decoder = nullptr; }

void register_filters() {
    register_filter<hdf5_blosc>("blosc");
    register_filter<hdf5_zstd>("zstd");
    register_filter<hdf5_bzip2>("bzip2");
    register_filter<hdf5_lzf>("lzf");
    register_filter<hdf5_lz4>("lz4");
    register_filter<hdf5_bitshuffle>("bitshuffle");
}

} // namespace dicer::hdf5
