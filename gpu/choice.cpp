#include "gpu/choice.h"

#include "core/array/text.h"

#include <algorithm>

namespace dicer::gpu {

DeviceChoice parse_device(std::string_view text) {
    const std::string lower = lower_case(text);
    if (lower.empty() || lower == "auto" || lower == "cpu") {
        return {lower == "cpu" ? DeviceChoice::Kind::cpu : DeviceChoice::Kind::automatic};
    }
    const auto number = lower.starts_with("cuda:") ? to_number<int>(lower.substr(5)) : std::nullopt;
    if (lower != "cuda" && !number) {
        fail("--device: '{}' is not one of auto, cpu, cuda, cuda:N", text);
    }
    return {DeviceChoice::Kind::cuda, number};
}

std::shared_ptr<Gpu> find_gpu(const DeviceChoice& choice) {
    if (choice.kind == DeviceChoice::Kind::cpu) {
        return nullptr;
    }
    const Survey found = survey();
    const auto chosen =
        choice.number
            ? std::ranges::find(found.gpus, *choice.number, &GpuInfo::number)
            : found.gpus.begin() + choice.turn % std::max<int64_t>(1, std::ssize(found.gpus));
    if (chosen != found.gpus.end()) {
        return open_gpu(*chosen);
    }
    if (choice.kind == DeviceChoice::Kind::cuda) {
        fail("--device cuda: {}; see `dicer devices`",
             found.gpus.empty() ? "there is no usable GPU: " + found.why_none
                                : "no usable GPU has that number");
    }
    return nullptr;
}

std::shared_ptr<const Device> choose_device(const DeviceChoice& choice, int64_t array_bytes,
                                            int64_t least_bytes) {
    const bool too_small =
        choice.kind == DeviceChoice::Kind::automatic && array_bytes < least_bytes;
    const auto gpu = too_small ? nullptr : find_gpu(choice);
    return gpu ? make_device(gpu) : nullptr;
}

} // namespace dicer::gpu
