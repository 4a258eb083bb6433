// The GPU's zstd encoder against the CPU's, and what crosses the bus, on the host stand-in.
#include "core/codec/zstd/frame_encoder.h"
#include "core/pipeline/adaptors.h"
#include "core/pipeline/index_sources.h"
#include "core/pipeline/union_sources.h"
#include "gpu/device.h"
#include "gpu/frame_batch.h"
#include "gpu/operations.h"
#include "gpu/textures.h"
#include "tests/stand_in/stand_in.h"
#include "tests/unit/pipeline_support.h"

#include <algorithm>
#include <map>
#include <numeric>
#include <set>

namespace dicer::test {
namespace {

// Compares the two encoders on an input that starts `lead` bytes past an aligned address. Returns
// whether the rule leaves the frame to them.
bool check_frame(const Data& input, int64_t lead, const zstd::Distances& distances) {
    Data expected(2 * input.size());
    zstd::FrameEncoder encoder;
    const std::optional<size_t> by_rule = encoder.encode(input, distances, expected);
    const size_t size =
        encoder.encode(input, distances, expected, zstd::Handover::never).value_or(0);
    expected.resize(size);

    const auto device = stand_in({});
    gpu::Queue queue(*device);
    Data padded(static_cast<size_t>(round_up(lead + std::ssize(input), 16)));
    std::ranges::copy(input, padded.begin() + lead);
    const std::vector<ConstBytes> inputs{{queue.upload(padded) + lead, input.size()}};
    const gpu::FrameBatch frames(queue, inputs, distances);
    queue.stream().synchronize();
    CHECK(frames.size(0) == by_rule);
    REQUIRE(frames.size(0, zstd::Handover::never) == size);
    std::vector<gpu::Extent> extents;
    frames.add_extents(0, extents);
    const ConstBytes parts = gpu::download_extents(queue, extents, 2 * std::ssize(input));
    Data found(size);
    CHECK(frames.write(0, extents, parts, found) == size);
    CHECK((found == expected));
    return by_rule.has_value();
}

// Rows that repeat the one before, but for stretches of fresh symbols from a skewed alphabet.
Data repeating_rows(Random& random, int64_t size, int64_t row) {
    const auto symbols = random.pick<int64_t>({1, 2, 5, 40, 256});
    const auto skew = random.pick<int>({0, 1, 3});
    const auto longest_copy = random.pick<int64_t>({1, 8, 100, 40'000});
    const auto longest_fresh = random.pick<int64_t>({1, 8, 100});
    Data data;
    while (std::ssize(data) < size) {
        for (int64_t n = random.between(1, longest_fresh); n > 0; --n) {
            int64_t symbol = random.between(0, symbols - 1);
            for (int round = 0; round < skew; ++round) {
                symbol = random.between(0, symbol);
            }
            data.push_back(static_cast<std::byte>(255 - symbol));
        }
        for (int64_t n = random.between(0, longest_copy); n > 0; --n) {
            const int64_t at = std::ssize(data);
            data.push_back(at >= row ? data[at - row] : static_cast<std::byte>(at % 2));
        }
    }
    data.resize(static_cast<size_t>(size));
    return data;
}

// Which compresses, and which no rule would hand to libzstd.
Data five_bit_noise(int64_t size) {
    Data data = Random(7).bytes(size);
    for (std::byte& value : data) {
        value &= std::byte{31};
    }
    return data;
}

class StoringSink : public Sink {
public:
    Write place(const ChunkId& id, ConstBytes encoded) override {
        chunks[id.box.origin].assign(encoded.begin(), encoded.end());
        bytes += std::ssize(encoded);
        return nullptr;
    }

    std::map<Shape, Data> chunks;
    int64_t bytes = 0;
};

struct Traffic {
    int64_t up;
    int64_t down;
    int64_t stored;
    uint32_t kernels;

    bool has_run(const gpu::Kernel& kernel) const { return (kernels >> kernel.index() & 1U) != 0; }
};

// Also checks the stored bytes against the CPU's, and the device's memory against the plan.
Traffic traffic_of(const Source& source, const Shape& chunk, const Codec& codec = {}) {
    Target target = target_for(source.info, {.chunk = extents_of(chunk)});
    target.codec = codec;
    const auto counts = std::make_shared<StandInCounts>();
    const Plan plan = make_plan(source.info, source.access, target, {2, GiB},
                                gpu::make_device(stand_in({.counts_bytes = true}, counts)));
    Progress progress;
    StoringSink found;
    run_plan(plan, source, found, "", progress);
    StoringSink expected;
    run_plan(make_plan(source.info, source.access, target, {2, GiB}), source, expected, "",
             progress);
    CHECK((found.chunks == expected.chunks));
    CHECK(counts->peak_device_bytes <= plan.device_memory);
    return {counts->bytes_up, counts->bytes_down, found.bytes, counts->kernels};
}

// A little more is for tables, sizes and flags.
void check_about(int64_t bytes, int64_t least) {
    CHECK(bytes >= least - KiB);
    CHECK(bytes <= least + 24 * KiB);
}

const Codec default_codec{Compression::blosc_zstd, 1, Shuffle::byte};

} // namespace

TEST_CASE("gpu: zstd frames are the CPU's, for every texture, length and alignment") {
    Random random(5);
    std::set<gpu::Texture> handed_over;
    for (const auto& named : gpu::textures) {
        const gpu::Texture texture = named.first;
        for (const int64_t size : {16 * KiB, 20 * KiB + 3, 128 * KiB + random.between(1, 70)}) {
            INFO(size, " bytes of texture ", static_cast<int>(texture));
            if (!check_frame(gpu::textured(texture, size, 1, 1), random.between(0, 15),
                             {1, 67, 4096})) {
                handed_over.insert(texture);
            }
        }
    }
    CHECK(handed_over.contains(gpu::Texture::patterned));
    CHECK_FALSE(handed_over.contains(gpu::Texture::random));
    CHECK(check_frame(five_bit_noise(zstd::window_bytes + 1), 0, {}));
}

TEST_CASE("gpu: zstd frames are the CPU's, for seeded runs and alphabets") {
    Random random(6);
    constexpr int rounds = 40;
    int own = 0;
    for (int round = 0; round < rounds; ++round) {
        CAPTURE(round);
        const int64_t size = round % 10 == 0 ? 256 * KiB : random.between(16 * KiB, 24 * KiB);
        const auto row = random.pick<uint32_t>({1, 2, 4, 63, 64, 1001});
        own +=
            check_frame(repeating_rows(random, size, row), random.between(0, 15), {3, row}) ? 1 : 0;
    }
    CHECK(own > 0);
    CHECK(own < rounds);
}

TEST_CASE("gpu: chunks come down compressed, but for frames that are handed to libzstd") {
    const ArrayInfo info = make_array_info({16, 64, 128}, uint16);
    const Shape chunk{16, 64, 64};
    Data data = five_bit_noise(info.bytes());
    for (const Codec& codec : {default_codec, Codec{Compression::zstd, 1, Shuffle::byte}}) {
        const Traffic traffic = traffic_of(in_memory(info, data), chunk, codec);
        check_about(traffic.up, info.bytes());
        check_about(traffic.down, traffic.stored);
        CHECK(traffic.stored < info.bytes() * 2 / 3);
    }
    // Low bytes that only libzstd can shrink, and high ones that are constant.
    const Data pattern = gpu::textured(gpu::Texture::patterned, info.bytes() / 2, 1, 1);
    for (size_t n = 0; n < pattern.size(); ++n) {
        data[2 * n] = pattern[n];
        data[2 * n + 1] = std::byte{1};
    }
    const Traffic traffic = traffic_of(in_memory(info, data), chunk, default_codec);
    check_about(traffic.down, info.bytes() / 2);
    CHECK(traffic.stored < info.bytes() / 8);
}

TEST_CASE("gpu: a chunk of several Blosc blocks is the CPU's") {
    const ArrayInfo info = make_array_info({513, 1025}, {Kind::unsigned_integer, 8});
    const Data data = gpu::textured(gpu::Texture::noisy, element_count(info.shape), 8, 1);
    const Traffic traffic = traffic_of(in_memory(info, data), info.shape, default_codec);
    CHECK(traffic.down < info.bytes() / 4);
}

TEST_CASE("gpu: unions, gather and scatter cross the bus once each way") {
    const ArrayInfo info = make_array_info({512, 128}, uint16);
    const Data data = gpu::textured(gpu::Texture::sparse, info.bytes() / 2, 2, 1);
    const Source field = in_memory(info, data);
    const Source marked = with_missing(field, Value(2));
    const auto check = [](const Source& source, const gpu::Kernel& kernel, int64_t bytes_up) {
        CAPTURE(kernel.index());
        const Traffic traffic = traffic_of(source, source.info.shape);
        CHECK(traffic.has_run(kernel));
        check_about(traffic.up, bytes_up);
        check_about(traffic.down, source.info.bytes());
    };
    check(marked, gpu::MarkKernel{}, info.bytes());
    check(without_missing(marked, Value(2), false), gpu::UnmarkKernel{}, marked.info.bytes());

    const ArrayInfo tag_info = make_array_info(info.shape, {});
    const Data tags(static_cast<size_t>(tag_info.bytes()), std::byte{1});
    check(union_source(in_memory(tag_info, tags), {field},
                       {{{parse_member("nothing")}}, {{parse_member("uint16")}, 0}}, "tags"),
          gpu::PackKernel{}, tag_info.bytes() + info.bytes());

    auto indices = std::make_shared<Shape>(256);
    std::iota(indices->rbegin(), indices->rend(), 100);
    const Indexing indexing{0, indices, false};
    const Source buffer = gathered(field, indexing, {});
    check(buffer, gpu::LevelsFirstKernel{}, buffer.info.bytes());
    check(scattered(field, Value(2, std::byte{3}), indexing), gpu::LevelsFirstKernel{},
          info.bytes() + buffer.info.bytes());
    // The scatter changes what the union's kernel made, so that one runs on the CPU.
    check(scattered(marked, Value(3), indexing), gpu::LevelsFirstKernel{},
          marked.info.bytes() * 3 / 2);
}

} // namespace dicer::test
