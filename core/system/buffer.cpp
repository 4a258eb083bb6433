#include "core/system/buffer.h"

#include <malloc.h>
#include <sys/mman.h>

#include <atomic>
#include <new>

namespace dicer {
namespace {

constexpr size_t least_mapped_bytes = 256 * KiB;
constexpr size_t most_reused_bytes = 4 * MiB;
constexpr std::align_val_t cache_line{64};

std::atomic<int> reusers = 0;

std::byte* allocate(size_t size, bool is_mapped) {
    if (!is_mapped) {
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
    if (!is_mapped) {
        operator delete(data, cache_line);
    } else {
        munmap(data, size);
    }
}

Bytes Buffer::reserve(int64_t size) {
    const auto wanted = static_cast<size_t>(size);
    if (!data_ || wanted > data_.get_deleter().size) {
        data_.reset();
        const bool is_mapped = wanted >= (reusers > 0 ? most_reused_bytes : least_mapped_bytes);
        data_ = {allocate(wanted, is_mapped), Release{wanted, is_mapped}};
    }
    return {data_.get(), wanted};
}

void return_freed_memory() {
    if (reusers == 0) {
        malloc_trim(0);
    }
}

ReusingMemory::ReusingMemory() {
    mallopt(M_MMAP_THRESHOLD, most_reused_bytes);
    mallopt(M_TRIM_THRESHOLD, bytes_per_thread);
    ++reusers;
}

ReusingMemory::~ReusingMemory() { --reusers; }

} // namespace dicer
