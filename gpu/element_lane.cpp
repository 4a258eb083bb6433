#include "gpu/element_lane.h"

#include "gpu/operations.h"

#include <algorithm>
#include <map>

namespace dicer::gpu {

unsigned long long* ElementLane::no_position() {
    return reinterpret_cast<unsigned long long*>(queue.filled(0xff, sizeof(unsigned long long)));
}

std::optional<int64_t> ElementLane::finish_with(const unsigned long long* position) {
    const auto noted = queue.download(position, 1);
    queue.stream().synchronize();
    const auto first = static_cast<int64_t>(noted[0]);
    queue.finish();
    return first < 0 ? std::nullopt : std::optional(first);
}

std::optional<int64_t> ElementLane::pack(ConstBytes tags, std::span<const Choice> choices,
                                         int64_t record_bytes, Bytes records) {
    std::byte* result = slots.claim(records, queue.stream()).device;
    if (result == nullptr) {
        return Lane::pack(tags, choices, record_bytes, records);
    }
    queue.stream().set(result, 0, std::ssize(records));
    std::map<const std::byte*, const std::byte*> uploaded; // several choices may share an input
    std::vector<Choice> on_device(choices.begin(), choices.end());
    for (Choice& choice : on_device) {
        if (choice.data != nullptr) {
            const std::byte*& data = uploaded[choice.data];
            choice.data = data =
                data != nullptr
                    ? data
                    : queue.upload(ConstBytes(choice.data, tags.size() * choice.stride));
        }
        if (choice.selectors != nullptr) {
            choice.selectors = queue.upload(std::span(choice.selectors, choice.selector_count));
        }
    }
    const PackKernel kernel{reinterpret_cast<const std::uint8_t*>(queue.upload(tags)),
                            queue.upload(on_device),
                            std::ssize(choices),
                            result,
                            record_bytes,
                            std::ssize(tags),
                            no_position()};
    queue.stream().launch(kernel);
    return finish_with(kernel.first_unknown);
}

void ElementLane::mark(const ElementType& type, ConstBytes sentinel, ConstBytes values,
                       Bytes records) {
    std::byte* result = is_numeric(type) ? slots.claim(records, queue.stream()).device : nullptr;
    if (result == nullptr) {
        return Lane::mark(type, sentinel, values, records);
    }
    const MarkKernel kernel{{type.kind, type.bytes, queue.upload(sentinel), queue.upload(values),
                             result, std::ssize(values) / type.bytes}};
    queue.stream().launch(kernel);
    queue.finish();
}

std::optional<int64_t> ElementLane::unmark(const ElementType& type, ConstBytes sentinel,
                                           std::uint8_t present, ConstBytes records, Bytes values) {
    std::byte* result = is_numeric(type) ? slots.claim(values, queue.stream()).device : nullptr;
    if (result == nullptr) {
        return Lane::unmark(type, sentinel, present, records, values);
    }
    const UnmarkKernel kernel{{type.kind, type.bytes, queue.upload(sentinel), result,
                               queue.upload(records), std::ssize(values) / type.bytes},
                              present,
                              no_position()};
    queue.stream().launch(kernel);
    return finish_with(kernel.first_clash);
}

const std::byte* ElementLane::resident(ConstBytes storage) {
    const std::scoped_lock lock(resident_.mutex);
    if (!resident_.memory) {
        resident_.memory = queue.gpu().device_memory(std::ssize(storage));
        for (int64_t at = 0; at < std::ssize(storage); at += MiB) {
            const Bytes part = queue.pinned(std::min(MiB, std::ssize(storage) - at));
            copy_bytes(storage.subspan(at, part.size()), part);
            queue.stream().copy(resident_.memory.get() + at, part.data(), std::ssize(part));
            queue.finish();
        }
    }
    return resident_.memory.get();
}

void ElementLane::gather(const Shape& shape, int64_t element_bytes, ConstBytes storage,
                         const ConstView& field, const int64_t* indices, const View& buffer) {
    const View result{
        slots.claim(gapless_bytes(shape, element_bytes, buffer), queue.stream()).device,
        buffer.strides};
    if (result.data == nullptr) {
        return Lane::gather(shape, element_bytes, storage, field, indices, buffer);
    }
    const ConstView source{resident(storage) + (field.data - storage.data()), field.strides};
    for_each_move(shape, 0, element_bytes, source, {queue.upload(std::span(indices, shape[0]))},
                  result, {},
                  [&](const IndexedMove& move) { queue.stream().launch(index_kernel(move)); });
    queue.finish();
}

void ElementLane::scatter(const Shape& shape, size_t axis, int64_t element_bytes,
                          const ConstView& buffer, Bytes storage, const View& field, Positions to) {
    const DeviceSlots::Claim claim = slots.claim(storage, queue.stream());
    if (claim.device == nullptr) {
        return Lane::scatter(shape, axis, element_bytes, buffer, storage, field, to);
    }
    if (claim.is_new) {
        queue.stream().copy(claim.device, storage.data(), std::ssize(storage));
    }
    const View result{claim.device + (field.data - storage.data()), field.strides};
    const ConstView entries{
        queue.upload(ConstBytes(buffer.data, element_count(shape) * element_bytes)),
        buffer.strides};
    for_each_move(shape, axis, element_bytes, entries, {}, result,
                  {queue.upload(std::span(to.indices, shape[axis])), to.first_index},
                  [&](const IndexedMove& move) { queue.stream().launch(index_kernel(move)); });
    queue.finish();
}

} // namespace dicer::gpu
