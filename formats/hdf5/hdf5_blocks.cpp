#include "formats/hdf5/hdf5_array.h"

#include "core/verify/packed.h"

#include <cerrno>

namespace dicer::hdf5 {

// Empty if the chunk is absent, which the library does not tell apart from an error.
Bytes BlockFetcher::read_raw(const std::vector<hsize_t>& corner) {
    const int64_t most = stored_bound(array_->block_bytes());
    uint32_t skipped = 0;
    Bytes stored;
    {
        const auto lock = lock_hdf5();
        // H5Dget_chunk_info_by_coord would tell, but takes time in step with the number of chunks.
        hsize_t size = 0;
        if (H5Dget_chunk_storage_size(array_->dataset, corner.data(), &size) < 0 || size == 0 ||
            size > static_cast<hsize_t>(most)) {
            return {};
        }
        stored = buffer_.reserve(most).first(size);
        if (H5Dread_chunk(array_->dataset, H5P_DEFAULT, corner.data(), &skipped, stored.data()) <
            0) {
            return {}; // with no filter, even an absent chunk has a size
        }
    }
    applied_.clear();
    for (size_t n = 0; n < array_->filters->size(); ++n) {
        if ((skipped >> n & 1U) == 0) {
            applied_.push_back((*array_->filters)[n]);
        }
    }
    return stored;
}

Bytes BlockFetcher::read_by_library(const std::vector<hsize_t>& corner) {
    const Shape& shape = array_->description.info.shape;
    const std::vector<hsize_t> block(array_->block.begin(), array_->block.end());
    const std::vector<hsize_t> start(block.size(), 0);
    std::vector<hsize_t> present = block;
    for (size_t d = 0; d < block.size(); ++d) {
        present[d] = std::min(block[d], static_cast<hsize_t>(shape[d]) - corner[d]);
    }
    // The library leaves the buffer alone where a dataset has neither data nor a fill value.
    const Bytes out = buffer_.reserve(array_->block_bytes());
    std::ranges::fill(out, std::byte{0});
    const auto lock = lock_hdf5();
    const H5Id in_file(H5Dget_space(array_->dataset), "it");
    const H5Id in_memory(H5Screate_simple(static_cast<int>(block.size()), block.data(), nullptr),
                         "it");
    if (H5Sget_simple_extent_ndims(in_file) > 0) {
        h5_checked(H5Sselect_hyperslab(in_file, H5S_SELECT_SET, corner.data(), nullptr,
                                       present.data(), nullptr),
                   "it");
    }
    h5_checked(H5Sselect_hyperslab(in_memory, H5S_SELECT_SET, start.data(), nullptr, present.data(),
                                   nullptr),
               "it");
    errno = 0;
    h5_checked(H5Dread(array_->dataset, array_->type.in_memory, in_memory, in_file, H5P_DEFAULT,
                       out.data()),
               "it");
    fail_if_unreadable(); // it takes a source that the server has refused for fill
    // This is the only trace of a source that it could not open, and has read as fill.
    if (array_->is_virtual && (errno == EMFILE || errno == ENFILE)) {
        throw SystemError("too many files are open to read its sources; raise `ulimit -n`");
    }
    return out;
}

// Such a block is one run of rows, which may end early.
Bytes BlockFetcher::read_external(const Shape& corner) {
    const ArrayInfo& info = array_->description.info;
    const Box present = overlap({corner, array_->block}, whole(info.shape));
    const Bytes out = buffer_.reserve(array_->block_bytes());
    std::ranges::fill(out, std::byte{0});
    array_->read_external(ravel(corner, whole(info.shape)) * info.type.bytes,
                          out.first(element_count(present.shape) * info.type.bytes));
    return out;
}

BlockFetcher::Fetched BlockFetcher::fetch(const Shape& corner) {
    try {
        if (array_->read_external) {
            return {.bytes = read_external(corner)};
        }
        const std::vector<hsize_t> at(corner.begin(), corner.end());
        if (const Bytes raw = array_->filters ? read_raw(at) : Bytes{}; !raw.empty()) {
            return {.bytes = raw, .filters = applied_, .is_stored_chunk = true};
        }
        return {.bytes = read_by_library(at)};
    } catch (const SystemError& error) {
        throw SystemError(fmt::format("{}: {}", array_->name, error.what()));
    }
}

std::string BlockFetcher::name_of(const Shape& corner) const {
    return fmt::format("{}, the chunk at [{}]", array_->name, to_text(corner));
}

} // namespace dicer::hdf5
