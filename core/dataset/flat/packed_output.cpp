#include "core/dataset/flat/packed_output.h"

#include "core/pipeline/flat_io.h"

namespace dicer {
namespace {

class PackedSink : public Sink {
public:
    PackedSink(const Path& path, const ArrayInfo& info, const Target& target,
               HeaderText header_text)
        : file_(File::open_for_writing(path)), shape_(info.shape), chunk_(target.levels[0].chunk),
          fields_(target.fields.empty() ? std::vector<Field>{{0, info.type.bytes}} : target.fields),
          header_text_(header_text),
          header_bytes_(header_text == nullptr ? 0 : std::ssize(header_text(info, 0))) {}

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
            file_.write_at(0, bytes_of(header_text_(info, static_cast<size_t>(header_bytes_))));
        }
        file_.close();
    }

private:
    File file_;
    Shape shape_;
    Shape chunk_;
    std::vector<Field> fields_;
    HeaderText header_text_;
    int64_t header_bytes_;
};

} // namespace

Output packed_output(const OutputRequest& request, HeaderText header_text, bool in_order) {
    refuse_options(request.options,
                   "this output, which is one packed array; .zarr, .ome.zarr and .bin have more");
    const ArrayInfo& info = request.info;
    Target target = flat_target(info, request.access, c_order(info.rank()), in_order);
    target.fields = packed_fields(info.type);
    return {.target = target,
            .can_grow = info.growing_axis == 0 && !is_union(info.type),
            .create = [=](const WorkingPlace& place) {
                return std::make_unique<PackedSink>(place.path, info, target, header_text);
            }};
}

} // namespace dicer
