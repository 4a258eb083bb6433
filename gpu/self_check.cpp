#include "gpu/self_check.h"

#include "core/codec/decoder.h"
#include "core/pipeline/adaptors.h"
#include "core/pipeline/chunking.h"
#include "core/pipeline/flat_io.h"
#include "core/pipeline/index_sources.h"
#include "core/pipeline/run.h"
#include "core/pipeline/union_sources.h"
#include "gpu/device.h"

#include <algorithm>
#include <map>
#include <numeric>
#include <random>

namespace dicer::gpu {
namespace {

struct Trial {
    std::string name;
    Source source;
    Target target;
};

// Keeps each chunk as the stock decoders read it; empty if it was left out.
class DecodingSink : public Sink {
public:
    explicit DecodingSink(const Trial& trial)
        : trial_(trial), arrays_(chunk_arrays(trial.target, trial.source.info.type)),
          filters_(filters_of(trial.target.codec, 1)) {}

    Write place(const ChunkId& id, ConstBytes encoded) override {
        Value stored(encoded.begin(), encoded.end());
        const int64_t size =
            element_count(trial_.target.levels[id.level].chunk) * arrays_[id.field].element_bytes;
        const Bytes decoded =
            stored.empty() ? Bytes{} : decoder_.decode_exactly(filters_, stored, size);
        chunks[{id.level, id.field, id.box.origin}].assign(decoded.begin(), decoded.end());
        return nullptr;
    }

    std::map<std::tuple<size_t, size_t, Shape>, Value> chunks;

private:
    const Trial& trial_;
    std::vector<ChunkArray> arrays_;
    std::vector<Filter> filters_;
    Decoder decoder_;
};

class Trials {
public:
    explicit Trials(unsigned seed) : random_(seed) {}

    std::vector<Trial> all() {
        add_scatters();
        add_pyramids();
        add_codecs();
        add_unions();
        add_indexed();
        return std::move(trials_);
    }

private:
    // Its first third is zero and its second compresses; bytes are at most `largest`.
    Source noise(Shape shape, std::string_view type, unsigned largest = 255) {
        shape.back() += largest == 255 ? static_cast<int64_t>(random_() % 3) : 0;
        const ArrayInfo info = make_array_info(shape, parse_type(type).type);
        auto data = std::make_shared<Value>(info.bytes());
        for (size_t i = data->size() / 3; i < data->size(); ++i) {
            (*data)[i] = static_cast<std::byte>(
                random_() % (3 * i < 2 * data->size() ? std::min(4U, largest + 1) : largest + 1));
        }
        const ReadAt read_at = [data](int64_t offset, Bytes out) {
            std::copy_n(&(*data)[offset], out.size(), out.begin());
        };
        return flat_source(info, read_at,
                           strided_layout(shape, packed_strides(shape, info.type.bytes), 0), false);
    }

    Target& add(std::string name, Source source, const ChunkingOptions& options) {
        Target target = chunked_target(source.info, options);
        target.fill = zero_value(source.info.type);
        target.skips_fill = true;
        return trials_.emplace_back(Trial{std::move(name), std::move(source), std::move(target)})
            .target;
    }

    void add_scatters() {
        for (const std::string type :
             {"uint8", "uint16", "float32", "int64", "complex128", "bytes3"}) {
            add("scatter, " + type, noise({9, 21, 70}, type), {.chunk = extents_of({4, 8, 32})})
                .fill.back() = std::byte{7};
            add("scatter, aligned, " + type, noise({6, 16, 64}, type, 254),
                {.chunk = extents_of({2, 8, 32})});
            add("transpose, " + type, transposed(noise({35, 3, 41}, type), {2, 1, 0}),
                {.chunk = extents_of({40, 2, 33})});
        }
        add("major-k", noise({50, 70}, "float16"), {.chunk = extents_of({64, 16})});
        add("major-mn", noise({50, 70}, "float16"), {.chunk = extents_of({16, 80})})
            .levels[0]
            .order = {1, 0};
    }

    void add_pyramids() {
        for (int method = 0; method <= static_cast<int>(Method::max_suppressed); ++method) {
            const std::string name(method_name(static_cast<Method>(method)));
            for (const std::string type : {"int8", "uint16", "uint64", "float16", "float32"}) {
                add(fmt::format("pyramid, {}, {}", name, type), noise({7, 11, 19}, type),
                    {.chunk = extents_of({2, 4, 8}),
                     .levels = 2,
                     .downsample = static_cast<Method>(method)});
            }
        }
        add("pyramid, permuted", transposed(noise({7, 11, 19}, "complex128"), {2, 0, 1}),
            {.chunk = extents_of({3, 4, 4}), .levels = 2, .round_down = true});
    }

    void add_codecs() {
        for (const auto& [name, shuffle] : {std::pair{"blosc-zstd", "byte"},
                                            {"blosc-lz4", "byte"},
                                            {"blosc-zstd", "none"},
                                            {"blosc-lz4", "bit"},
                                            {"zstd", "none"},
                                            {"gzip", "none"}}) {
            for (const std::string chunk : {"1,300,256", "1,100,124", "1,51,49"}) {
                Codec& codec = add(fmt::format("{}, shuffle {}, chunk {}", name, shuffle, chunk),
                                   noise({3, 300, 250}, "uint16"), {.chunk = parse_extents(chunk)})
                                   .codec;
                codec = with_shuffle(parse_codec(name), parse_shuffle(shuffle));
                codec.checksum = Checksum::crc32c;
            }
        }
    }

    void add_unions() {
        const Shape shape{9, 37};
        const Value zero(4);
        const Source marked = with_missing(noise(shape, "float32", 1), zero);
        add("union from a sentinel", marked, {.chunk = extents_of({4, 16}), .levels = 2}).fields = {
            {0, 4}, {4, 1}};
        add("union to a sentinel", without_missing(marked, Value(4, std::byte{9}), false),
            {.chunk = extents_of({4, 16})});
        const Source tuples = folded(noise({9, 37, 3}, "int32", 254));
        const Source joined = union_source(noise(shape, "uint8", 2), {marked, tuples},
                                           {{marked.info.type.members, 0},
                                            {{parse_member("3xint32")}, 1},
                                            {{parse_member("nothing")}}},
                                           "tags");
        add("union of members", joined, {.chunk = extents_of({4, 16})}).fields = {
            {12, 1}, {0, 4, 2}, {0, 12, 3}};
    }

    void add_indexed() {
        auto indices = std::make_shared<Shape>(300);
        std::iota(indices->begin(), indices->end(), 0);
        std::ranges::shuffle(*indices, random_);
        indices->resize(70);
        for (const bool levels_last : {false, true}) {
            for (const int64_t levels : {1, 3, 80}) {
                const std::string name =
                    fmt::format("{}, L = {}", levels_last ? "levels-last" : "levels-first", levels);
                const Indexing indexing{levels_last ? size_t{1} : 0, indices, levels_last};
                const Shape shape = levels_last ? Shape{levels, 300} : Shape{300, levels};
                const Source buffer = gathered(noise(shape, "float32", 254), indexing, {});
                add("gather, " + name, buffer, {});
                add("scatter, " + name,
                    scattered(noise(shape, "float32", 254), buffer, indexing, {}), {});
            }
        }
    }

    std::mt19937 random_;
    std::vector<Trial> trials_;
};

std::string fault_in(const Trial& trial, const std::shared_ptr<const Device>& device) {
    const auto chunks_on = [&](const std::shared_ptr<const Device>& where) {
        DecodingSink sink(trial);
        Progress unseen;
        run_plan(
            make_plan(trial.source.info, trial.source.access, trial.target, {.threads = 3}, where),
            trial.source, sink, "", unseen);
        return std::move(sink.chunks);
    };
    try {
        const auto expected = chunks_on(nullptr);
        auto found = chunks_on(device);
        for (const auto& [id, elements] : expected) {
            if (found[id] != elements) {
                return fmt::format("the chunk at [{}] of level {} differs",
                                   to_text(std::get<2>(id)), std::get<0>(id));
            }
        }
        return "";
    } catch (const Error& error) {
        return error.what();
    }
}

} // namespace

void check_against_cpu(
    const std::shared_ptr<Gpu>& gpu, unsigned seed,
    const std::function<void(const std::string& job, const std::string& fault)>& report) {
    const auto device = make_device(gpu);
    for (const Trial& trial : Trials(seed).all()) {
        report(trial.name, fault_in(trial, device));
    }
}

} // namespace dicer::gpu
