#include "core/array/text.h"
#include "core/pipeline/flat_io.h"
#include "formats/flat/flat_formats.h"
#include "formats/flat/flat_header.h"

#include <algorithm>

namespace dicer {
namespace {

class PipeSink : public Sink {
public:
    explicit PipeSink(int64_t element_bytes) : element_bytes_(element_bytes) {}

    // A chunk is a slab here, so its padding is all at the end.
    Write place(const ChunkId& id, ConstBytes encoded) override {
        output_.write(encoded.first(element_count(id.box.shape) * element_bytes_));
        return nullptr;
    }

    void finish(const ArrayInfo& /*info*/, const std::optional<StreamDigest>& /*digest*/) override {
        output_.close();
    }

private:
    File output_ = File::standard_output();
    int64_t element_bytes_;
};

class PackedSink : public Sink {
public:
    PackedSink(const Path& path, const ArrayInfo& info, const Shape& chunk, bool is_npy)
        : file_(File::open_for_writing(path)), element_bytes_(info.type.bytes),
          chunk_strides_(packed_strides(chunk, element_bytes_)),
          layout_(strided_layout(info.shape, packed_strides(info.shape, element_bytes_),
                                 is_npy ? std::ssize(npy_header_text(info, 0)) : 0)) {}

    Write place(const ChunkId& id, ConstBytes /*encoded*/) override {
        return [this, box = id.box](ConstBytes chunk) {
            write_flat(file_, layout_, element_bytes_, box, {chunk.data(), chunk_strides_});
        };
    }

    void finish(const ArrayInfo& info, const std::optional<StreamDigest>& /*digest*/) override {
        if (layout_.offset > 0) {
            file_.write_at(0, bytes_of(npy_header_text(info, static_cast<size_t>(layout_.offset))));
        }
        file_.close();
    }

private:
    File file_;
    int64_t element_bytes_;
    Shape chunk_strides_;
    Layout layout_;
};

void refuse_chunk_options(const OutputOptions& options) {
    const ChunkingOptions& chunking = options.chunking;
    const std::array<std::pair<std::string_view, bool>, 8> given{{
        {"--chunk", !chunking.chunk.empty()},
        {"--shard", !chunking.shard.empty() && lower_case(chunking.shard) != "none"},
        {"--codec", !options.codec.empty() && lower_case(options.codec) != "none"},
        {"--shuffle", !options.shuffle.empty() && lower_case(options.shuffle) != "none"},
        {"--levels", !chunking.levels.empty() && chunking.levels != "1"},
        {"--halve", !chunking.halve.empty()},
        {"--downsample", !chunking.downsample.empty()},
        {"--round", !chunking.round.empty()},
    }};
    for (const auto& [flag, is_given] : given) {
        if (is_given) {
            fail("{} does not apply to this output, which is one packed array; write .zarr or "
                 ".ome.zarr instead",
                 flag);
        }
    }
}

Output prepare_packed(const OutputRequest& request, bool is_npy) {
    refuse_chunk_options(request.options);
    const ArrayInfo& info = request.info;
    const AxisOrder order = c_order(info.rank());
    const Shape chunk = flat_chunk(info, request.access, order, request.to_pipe);
    return {.target = {.levels = {{.chunk = chunk, .order = order}},
                       .fill = zero_value(info.type),
                       .in_order = request.to_pipe},
            .can_grow = info.growing_axis == 0,
            .create = [=](const Path& path) -> std::unique_ptr<Sink> {
                if (path.empty()) {
                    return std::make_unique<PipeSink>(info.type.bytes);
                }
                return std::make_unique<PackedSink>(path, info, chunk, is_npy);
            }};
}

} // namespace

bool is_npy_output(const Path& path, bool finished) {
    return !finished || is_npy({path, File::open(path).head(KiB)});
}

// Raw data has no mark of its own, so only the name can tell.
bool is_raw_output(const Path& path, bool finished) {
    return !finished || lower_case(path.extension().string()) == ".raw";
}

Output prepare_npy(const OutputRequest& request) { return prepare_packed(request, true); }
Output prepare_raw(const OutputRequest& request) { return prepare_packed(request, false); }

} // namespace dicer
