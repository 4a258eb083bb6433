// The CUDA calls that dicer makes, as an interface. All else under gpu/ is ordinary C++ on top of
// it. Every call fails with an `Error` if the one beneath it does.
#pragma once

#include "core/codec/codec.h"
#include "gpu/kernels/kernel.h"

#include <memory>
#include <optional>

namespace dicer::gpu {

// Freed with its last owner, which must outlast any work that uses it.
using Memory = std::shared_ptr<std::byte>;

class Event {
public:
    virtual ~Event() = default;
    // Waits for the work before its latest record, if there was one.
    virtual void synchronize() = 0;
};

// Its calls return at once, and their work runs in order. Host memory in a copy is pinned.
// Destroying a stream waits for its work.
class Stream {
public:
    virtual ~Stream() = default;

    virtual void copy(std::byte* to, const std::byte* from, int64_t bytes) = 0;
    virtual void set(std::byte* device, int value, int64_t bytes) = 0;
    virtual void launch(const Kernel& kernel) = 0;
    virtual void record(Event& event) = 0;
    virtual void wait(Event& event) = 0;
    virtual void synchronize() = 0;
};

struct Extent3 {
    int64_t width = 0;
    int64_t height = 0;
    int64_t depth = 0;

    bool operator==(const Extent3&) const = default;
};

struct SparseProperties {
    Extent3 tile;
    int64_t miptail_first_level = 0; // meaningful only if the size is not 0
    int64_t miptail_bytes = 0;
};

// A CUDA array with no memory behind it until tiles are mapped. Its calls wait for their work, and
// those for a tile concern level 0.
class SparseArray {
public:
    virtual ~SparseArray() = default;

    virtual void query(SparseProperties& properties) = 0;
    virtual void map(const Extent3& corner, const Extent3& tile) = 0;
    virtual void write(const Extent3& corner, const Extent3& tile, ConstBytes elements) = 0;
    virtual void read(const Extent3& corner, const Extent3& tile, Bytes elements) = 0;
};

struct GpuInfo {
    int number = 0;
    std::string name;
    int capability = 0; // 90 for 9.0
    int64_t memory = 0;
    bool has_sparse_arrays = false;
};

// Any thread may use it.
class Gpu {
public:
    virtual ~Gpu() = default;

    virtual const GpuInfo& info() const = 0;
    virtual int64_t free_memory() = 0;
    // Both are aligned to 256 bytes.
    virtual Memory device_memory(int64_t bytes) = 0;
    virtual Memory pinned_memory(int64_t bytes) = 0;
    virtual std::unique_ptr<Stream> stream() = 0;
    virtual std::unique_ptr<Event> event() = 0;

    // A depth of 0 makes it 2-D, and more than one level makes it mipmapped.
    virtual std::unique_ptr<SparseArray> sparse_array(int64_t element_bytes, const Extent3& size,
                                                      int levels) = 0;
};

// The rest comes from cuda/, or from no_cuda.cpp in a build without it.

struct Survey {
    std::vector<GpuInfo> gpus;
    std::string why_none;
};

Survey survey();

// `info` is one that the survey listed.
std::shared_ptr<Gpu> open_gpu(const GpuInfo& info);

} // namespace dicer::gpu
