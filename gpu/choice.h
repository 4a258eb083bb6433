#pragma once

#include "gpu/device.h"

namespace dicer::gpu {

// --device auto|cpu|cuda[:N]
struct DeviceChoice {
    enum class Kind { automatic, cpu, cuda };

    Kind kind = Kind::automatic;
    std::optional<int> number;
    int turn = 0; // without a number, the processes of a machine take its GPUs in turn
};

DeviceChoice parse_device(std::string_view text);

// Null for `cpu`, and for `auto` if there is none; for `cuda` that is an error.
std::shared_ptr<Gpu> find_gpu(const DeviceChoice& choice);

// The smallest array for which `auto` takes a GPU. None is that large until the GPU path has run on
// one, and the size that repays its start-up has been measured.
inline constexpr int64_t least_automatic_bytes = max_array_bytes + 1;

// Null for the CPU.
std::shared_ptr<const Device> choose_device(const DeviceChoice& choice, int64_t array_bytes,
                                            int64_t least_bytes = least_automatic_bytes);

} // namespace dicer::gpu
