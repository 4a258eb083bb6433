#pragma once

#include "gpu/gpu.h"

namespace dicer::gpu {

// One thread's stream, with scratch memory that lasts until the next `finish`.
class Queue {
public:
    explicit Queue(Gpu& gpu) : gpu_(gpu), stream_(gpu.stream()) {}

    Gpu& gpu() const { return gpu_; }
    Stream& stream() const { return *stream_; }

    std::byte* device(int64_t bytes) { return take(device_, bytes, &Gpu::device_memory); }
    Bytes pinned(int64_t bytes) {
        return {take(pinned_, bytes, &Gpu::pinned_memory), static_cast<size_t>(bytes)};
    }
    std::byte* filled(int value, int64_t bytes);

    // `values` may go as soon as this returns.
    template <class T> T* upload(std::span<const T> values) {
        return reinterpret_cast<T*>(upload_bytes(std::as_bytes(values)));
    }
    template <class T> T* upload(const std::vector<T>& values) { return upload(std::span(values)); }

    // The result is there once the stream has been synchronised.
    template <class T> std::span<const T> download(const T* values, int64_t count) {
        const Bytes host = pinned(count * int64_t{sizeof(T)});
        stream_->copy(host.data(), reinterpret_cast<const std::byte*>(values), std::ssize(host));
        return {reinterpret_cast<const T*>(host.data()), static_cast<size_t>(count)};
    }

    // Waits for the stream, and lets the scratch memory be used again.
    void finish();

private:
    // Grows by adding blocks, since what it has handed out may be in use.
    struct Arena {
        std::vector<Memory> blocks;
        int64_t size = 0; // of the last block
        int64_t used = 0;
        int64_t total = 0; // handed out since the last `finish`
    };
    using Allocate = Memory (Gpu::*)(int64_t);

    std::byte* take(Arena& arena, int64_t bytes, Allocate allocate);
    void rewind(Arena& arena, Allocate allocate);
    std::byte* upload_bytes(ConstBytes bytes);

    Gpu& gpu_;
    Arena device_;
    Arena pinned_;
    std::unique_ptr<Stream> stream_; // last, so that its work ends before the memory goes
};

} // namespace dicer::gpu
