#include "gpu/element_lane.h"

#include "core/kernels/box_copier.h"
#include "gpu/operations.h"

#include <algorithm>
#include <map>

namespace dicer::gpu {

unsigned long long* ElementLane::no_position() {
    return reinterpret_cast<unsigned long long*>(queue.filled(0xff, sizeof(unsigned long long)));
}

std::optional<int64_t> ElementLane::fetch(const std::byte* result, Bytes out,
                                          const unsigned long long* position) {
    const ConstBytes bytes = queue.download(result, std::ssize(out));
    const auto noted = queue.download(position, 1);
    queue.stream().synchronize();
    std::ranges::copy(bytes, out.begin());
    const auto first = static_cast<int64_t>(noted[0]);
    queue.finish();
    return first < 0 ? std::nullopt : std::optional(first);
}

void ElementLane::fetch_box(const Shape& shape, int64_t element_bytes, const View& result,
                            const View& out) {
    const ConstBytes bytes =
        queue.download<std::byte>(result.data, element_count(shape) * element_bytes);
    queue.stream().synchronize();
    BoxCopier(element_bytes).copy(shape, {bytes.data(), result.strides}, out);
    queue.finish();
}

std::optional<int64_t> ElementLane::pack(ConstBytes tags, std::span<const Choice> choices,
                                         int64_t record_bytes, Bytes records) {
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
                            queue.filled(0, std::ssize(records)),
                            record_bytes,
                            std::ssize(tags),
                            no_position()};
    queue.stream().launch(kernel);
    return fetch(kernel.records, records, kernel.first_unknown);
}

void ElementLane::mark(const ElementType& type, ConstBytes sentinel, ConstBytes values,
                       Bytes records) {
    if (!is_numeric(type)) {
        return Lane::mark(type, sentinel, values, records);
    }
    const MarkKernel kernel{{type.kind, type.bytes, queue.upload(sentinel), queue.upload(values),
                             queue.device(std::ssize(records)), std::ssize(values) / type.bytes}};
    queue.stream().launch(kernel);
    fetch(kernel.records, records, no_position());
}

std::optional<int64_t> ElementLane::unmark(const ElementType& type, ConstBytes sentinel,
                                           std::uint8_t present, ConstBytes records, Bytes values) {
    if (!is_numeric(type)) {
        return Lane::unmark(type, sentinel, present, records, values);
    }
    const UnmarkKernel kernel{{type.kind, type.bytes, queue.upload(sentinel),
                               queue.device(std::ssize(values)), queue.upload(records),
                               std::ssize(values) / type.bytes},
                              present,
                              no_position()};
    queue.stream().launch(kernel);
    return fetch(kernel.values, values, kernel.first_clash);
}

const std::byte* ElementLane::resident(ConstBytes storage) {
    const std::scoped_lock lock(resident_.mutex);
    if (!resident_.memory) {
        resident_.memory = queue.gpu().device_memory(std::ssize(storage));
        for (int64_t at = 0; at < std::ssize(storage); at += MiB) {
            const Bytes part = queue.pinned(std::min(MiB, std::ssize(storage) - at));
            std::ranges::copy(storage.subspan(at, part.size()), part.begin());
            queue.stream().copy(resident_.memory.get() + at, part.data(), std::ssize(part));
            queue.finish();
        }
    }
    return resident_.memory.get();
}

void ElementLane::gather(const Shape& shape, int64_t element_bytes, ConstBytes storage,
                         const ConstView& field, const int64_t* indices, const View& buffer) {
    const ConstView source{resident(storage) + (field.data - storage.data()), field.strides};
    const View result{queue.device(element_count(shape) * element_bytes),
                      packed_strides(shape, element_bytes, order_of(buffer.strides))};
    for_each_move(shape, 0, element_bytes, source, {queue.upload(std::span(indices, shape[0]))},
                  result, {},
                  [&](const IndexedMove& move) { queue.stream().launch(index_kernel(move)); });
    fetch_box(shape, element_bytes, result, buffer);
}

void ElementLane::scatter(const Shape& shape, size_t axis, int64_t element_bytes,
                          const ConstView& buffer, const View& field, Positions to) {
    // Only the stretch of the field between the first index and the last makes the trip.
    const std::span indices(to.indices, shape[axis]);
    const View stretch{field.data + (indices.front() - to.first_index) * field.strides[axis],
                       field.strides};
    Shape extent = shape;
    extent[axis] = indices.back() - indices.front() + 1;
    const Bytes packed = queue.pinned(element_count(extent) * element_bytes);
    const View result{queue.device(std::ssize(packed)),
                      packed_strides(extent, element_bytes, order_of(field.strides))};
    BoxCopier(element_bytes).copy(extent, stretch.read_only(), {packed.data(), result.strides});
    queue.stream().copy(result.data, packed.data(), std::ssize(packed));
    const ConstView entries{
        queue.upload(ConstBytes(buffer.data, element_count(shape) * element_bytes)),
        buffer.strides};
    for_each_move(shape, axis, element_bytes, entries, {}, result,
                  {queue.upload(indices), indices.front()},
                  [&](const IndexedMove& move) { queue.stream().launch(index_kernel(move)); });
    fetch_box(extent, element_bytes, result, stretch);
}

} // namespace dicer::gpu
