#include "core/system/buffer.h"

#include <sys/mman.h>

#include <new>

namespace dicer {
namespace {

constexpr size_t least_mapped_bytes = 256 * KiB;
constexpr std::align_val_t cache_line{64};

std::byte* allocate(size_t size) {
    if (size < least_mapped_bytes) {
        return static_cast<std::byte*>(operator new(size, cache_line));
    }
    void* pages = mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (pages == MAP_FAILED) {
        throw std::bad_alloc();
    }
    madvise(pages, size, MADV_HUGEPAGE); // a chunk's rows lie on thousands of small pages
    return static_cast<std::byte*>(pages);
}

} // namespace

void Buffer::Release::operator()(std::byte* data) const {
    if (size < least_mapped_bytes) {
        operator delete(data, cache_line);
    } else {
        munmap(data, size);
    }
}

Bytes Buffer::reserve(int64_t size) {
    const auto wanted = static_cast<size_t>(size);
    if (!data_ || wanted > data_.get_deleter().size) {
        data_.reset();
        data_ = {allocate(wanted), Release{wanted}};
    }
    return {data_.get(), wanted};
}

} // namespace dicer
