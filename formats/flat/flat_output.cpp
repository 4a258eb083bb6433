#include "core/array/text.h"
#include "core/array/union_type.h"
#include "core/pipeline/flat_io.h"
#include "formats/blob/blob_format.h"
#include "formats/flat/flat_formats.h"
#include "formats/flat/flat_header.h"

namespace dicer {
namespace {

// A union's selectors come after all its payloads, so they wait in a temporary file.
class PipeSink : public Sink {
public:
    PipeSink(const ElementType& type, const Path& spill_folder) : slot_bytes_(slot_bytes(type)) {
        if (is_union(type) && slot_bytes_ > 0) {
            selectors_ = File::temporary(spill_folder);
        }
    }

    // A chunk is a slab here, so its padding is all at the end.
    Write place(const ChunkId& id, ConstBytes encoded) override {
        const int64_t count = element_count(id.box.shape);
        if (id.field == 1) {
            selectors_->write(encoded.first(count));
        } else {
            output_.write(encoded.first(count * std::max<int64_t>(1, slot_bytes_)));
        }
        return nullptr;
    }

    void finish(const ArrayInfo& /*info*/, const std::optional<StreamDigest>& /*digest*/) override {
        Buffer buffer;
        for (int64_t at = 0, size = selectors_ ? selectors_->size() : 0; at < size; at += MiB) {
            const Bytes part = buffer.reserve(std::min(MiB, size - at));
            selectors_->read_at(at, part);
            output_.write(part);
        }
        output_.close();
    }

private:
    File output_ = File::standard_output();
    int64_t slot_bytes_;
    std::optional<File> selectors_;
};

class PackedSink : public Sink {
public:
    PackedSink(const Path& path, const ArrayInfo& info, const Target& target, bool is_npy)
        : file_(File::open_for_writing(path)), shape_(info.shape), chunk_(target.levels[0].chunk),
          fields_(target.fields.empty() ? std::vector<Field>{{0, info.type.bytes}} : target.fields),
          header_bytes_(is_npy ? std::ssize(npy_header_text(info, 0)) : 0) {}

    Write place(const ChunkId& id, ConstBytes /*encoded*/) override {
        return [this, id](ConstBytes chunk) {
            const Field& field = fields_[id.field];
            const Layout layout =
                strided_layout(shape_, packed_strides(shape_, field.bytes),
                               header_bytes_ + field.offset * element_count(shape_));
            write_flat(writing_to(file_), layout, field.bytes, id.box,
                       {chunk.data(), packed_strides(chunk_, field.bytes)});
        };
    }

    void finish(const ArrayInfo& info, const std::optional<StreamDigest>& /*digest*/) override {
        if (header_bytes_ > 0) {
            file_.write_at(0, bytes_of(npy_header_text(info, static_cast<size_t>(header_bytes_))));
        }
        file_.close();
    }

private:
    File file_;
    Shape shape_;
    Shape chunk_;
    std::vector<Field> fields_;
    int64_t header_bytes_;
};

Output prepare_packed(const OutputRequest& request, bool is_npy) {
    refuse_options(request.options,
                   "this output, which is one packed array; .zarr, .ome.zarr and .bin have more");
    const ArrayInfo& info = request.info;
    Target target = flat_target(info, request.access, c_order(info.rank()), request.to_pipe);
    target.fields = blob_fields(info.type);
    return {
        .target = target,
        .can_grow = info.growing_axis == 0 && (request.to_pipe || !is_union(info.type)),
        .create = [=, folder = request.spill_folder](const Site& site) -> std::unique_ptr<Sink> {
            if (site.path.empty()) {
                return std::make_unique<PipeSink>(info.type, folder);
            }
            return std::make_unique<PackedSink>(site.path, info, target, is_npy);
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

Output prepare_npy(const OutputRequest& request) {
    refuse_union(request.info.type, "npy");
    return prepare_packed(request, true);
}

Output prepare_raw(const OutputRequest& request) { return prepare_packed(request, false); }

} // namespace dicer
