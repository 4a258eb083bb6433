#pragma once

#include <cstring>

// Marks the kernel bodies that compile for both the CPU and CUDA.
#ifdef __CUDACC__
#define DICER_HOST_DEVICE __host__ __device__
#else
#define DICER_HOST_DEVICE
#endif

namespace dicer {

// Elements in files and union records are not aligned.
template <class T> DICER_HOST_DEVICE inline T load(const void* from) {
    T value;
    memcpy(&value, from, sizeof(T));
    return value;
}

// On a GPU, an access of unknown alignment is made byte by byte.
template <class T> DICER_HOST_DEVICE inline T load_aligned(const void* from) {
    return load<T>(__builtin_assume_aligned(from, alignof(T)));
}

template <class T> DICER_HOST_DEVICE inline void store_aligned(void* to, T value) {
    memcpy(__builtin_assume_aligned(to, alignof(T)), &value, sizeof(T));
}

template <class T> DICER_HOST_DEVICE inline void store(void* to, T value) {
    memcpy(to, &value, sizeof(T));
}

} // namespace dicer
