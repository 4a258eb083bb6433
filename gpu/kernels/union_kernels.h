#pragma once

#include "core/kernels/union_body.h"
#include "gpu/kernels/chunk_kernels.h"

namespace dicer::gpu {

// As `pack_union`; the records are zero beforehand.
struct PackKernel {
    const std::uint8_t* tags = nullptr;
    const Choice* choices = nullptr;
    int64_t choice_count = 0;
    std::byte* records = nullptr;
    int64_t record_bytes = 0;
    int64_t count = 0;
    unsigned long long* first_unknown = nullptr;

    LaunchGrid grid() const { return flat_grid(count); }

    template <class Block> DICER_HOST_DEVICE void run(const Block& block) const {
        for_each_flat(block, count, 1, [&](int64_t, int64_t i) {
            if (tags[i] < choice_count) {
                pack_record(choices[tags[i]], i, record_bytes - 1, records + i * record_bytes);
            } else {
                note_position(first_unknown, i);
            }
        });
    }
};

// As `unpack_union`, for a batch of chunks.
struct UnpackKernel {
    Field field;
    Chunks records;
    int64_t record_bytes = 0;
    Chunks out;

    LaunchGrid grid() const { return flat_grid(records.bytes / record_bytes, records.count); }

    template <class Block> DICER_HOST_DEVICE void run(const Block& block) const {
        for_each_flat(block, records.bytes / record_bytes, records.count,
                      [&](int64_t chunk, int64_t i) {
                          unpack_field(field, records.at(chunk) + i * record_bytes,
                                       record_bytes - 1, out.at(chunk) + i * field.bytes);
                      });
    }
};

// Numbers, and the records of a union that has them as its last member.
struct SentinelArguments {
    Kind kind = Kind::real;
    int64_t element_bytes = 0;
    const std::byte* sentinel = nullptr;
    std::byte* values = nullptr;
    std::byte* records = nullptr;
    int64_t count = 0;

    LaunchGrid grid() const { return flat_grid(count); }
};

// As `mark_missing`.
struct MarkKernel : SentinelArguments {
    template <class Block> DICER_HOST_DEVICE void run(const Block& block) const {
        visit_scalar(kind, element_bytes, [&]<class T>(T) {
            for_each_flat(block, count, 1, [&](int64_t, int64_t i) {
                mark_record(load_aligned<T>(values + i * sizeof(T)), load_aligned<T>(sentinel),
                            records + i * (sizeof(T) + 1));
            });
        });
    }
};

// As `fill_missing`.
struct UnmarkKernel : SentinelArguments {
    std::uint8_t present = 0;
    unsigned long long* first_clash = nullptr;

    template <class Block> DICER_HOST_DEVICE void run(const Block& block) const {
        visit_scalar(kind, element_bytes, [&]<class T>(T) {
            for_each_flat(block, count, 1, [&](int64_t, int64_t i) {
                const std::byte* record = records + i * (sizeof(T) + 1);
                const bool is_present = load<std::uint8_t>(record + sizeof(T)) == present;
                const T value = load<T>(is_present ? record : sentinel);
                store_aligned(values + i * sizeof(T), value);
                if (is_present && is_sentinel(value, load_aligned<T>(sentinel))) {
                    note_position(first_clash, i);
                }
            });
        });
    }
};

} // namespace dicer::gpu
