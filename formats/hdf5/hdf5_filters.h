// The filters that dicer undoes itself, so that they need no plugin.
#pragma once

#include "core/codec/decode.h"
#include "formats/hdf5/h5.h"

namespace dicer::hdf5 {

inline constexpr H5Z_filter_t hdf5_blosc = 32001;
inline constexpr H5Z_filter_t hdf5_zstd = 32015;

struct Hdf5Filter {
    H5Z_filter_t id;
    std::string name;
    std::optional<Filter> own;    // if dicer can undo it without the library
    std::vector<unsigned> values; // its settings
};

std::vector<Hdf5Filter> read_filters(const H5Id& creation);

// Lends them to the library, for the datasets that only it can read, such as virtual ones.
void register_filters();

// While one lives, the filters that were lent decode with `decoder` on this thread. Otherwise they
// use `verify`'s.
class LentDecoder {
public:
    explicit LentDecoder(AnyDecoder& decoder);
    LentDecoder(const LentDecoder&) = delete;
    LentDecoder& operator=(const LentDecoder&) = delete;
    ~LentDecoder();
};

} // namespace dicer::hdf5
