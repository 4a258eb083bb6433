#include "formats/raw/pipe_sink.h"

#include "core/array/union_type.h"
#include "core/system/buffer.h"

namespace dicer::raw {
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

} // namespace

std::unique_ptr<Sink> pipe_sink(const ElementType& type, const Path& spill_folder) {
    return std::make_unique<PipeSink>(type, spill_folder);
}

} // namespace dicer::raw
