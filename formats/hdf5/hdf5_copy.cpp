#include "formats/hdf5/hdf5_copy.h"

#include "core/codec/blosc_frame.h"
#include "core/codec/decoder.h"
#include "core/dataset/storage.h"
#include "core/verify/packed.h"
#include "formats/hdf5/hdf5_filters.h"

#include <algorithm>
#include <array>
#include <cstring>
#include <utility>

namespace dicer::hdf5 {
namespace {

CodecStep step_of(const Hdf5Filter& filter, int64_t element_bytes) {
    if (!filter.own) {
        fail("dicer does not know the filter '{}' (number {})", filter.name, filter.id);
    }
    CodecStep step{.filter = *filter.own};
    // The plugins have defaults for the settings that are left out.
    const auto value = [&](size_t n, int least, int most, int otherwise) {
        const int stated =
            n < filter.values.size() ? static_cast<int>(filter.values[n]) : otherwise;
        return stated >= least && stated <= most ? stated : otherwise;
    };
    if (step.filter.kind == Filter::blosc) {
        constexpr std::array compressors{"blosclz", "lz4", "lz4hc", "snappy", "zlib", "zstd"};
        step.filter.width = value(2, 1, 255, static_cast<int>(blosc_typesize(element_bytes)));
        step.level = value(4, 0, 9, 5);
        step.blosc_shuffle = static_cast<Shuffle>(value(5, 0, 2, 1));
        step.blosc_compressor = compressors.at(value(6, 0, 5, 0));
    } else if (step.filter.kind == Filter::zstd) {
        step.level = value(0, -131072, 22, 3);
    } else {
        step.level = value(0, 0, 9, 9);
    }
    return step;
}

// What the library reads for an absent chunk, in the stored byte order.
Value absent_value(const Hdf5Array& array, const H5Id& creation) {
    Value fill = zero_value(array.type.stored.type);
    H5D_fill_value_t state = H5D_FILL_VALUE_UNDEFINED;
    H5D_fill_time_t when = H5D_FILL_TIME_NEVER;
    h5_checked(H5Pfill_value_defined(creation, &state), "its fill value");
    h5_checked(H5Pget_fill_time(creation, &when), "its fill value");
    if (state == H5D_FILL_VALUE_USER_DEFINED && when != H5D_FILL_TIME_NEVER) {
        h5_checked(H5Pget_fill_value(creation, array.type.in_memory, fill.data()),
                   "its fill value");
    }
    return fill;
}

ChunkForm form_of(const Hdf5Array& array) {
    const auto lock = lock_hdf5();
    const H5Id creation(H5Dget_create_plist(array.dataset), "its layout");
    const StoredType& stored = array.type.stored;
    ChunkForm form{.chunk = array.block,
                   .order = c_order(array.block.size()),
                   .big_endian = stored.big_endian && word_bytes(stored.type) > 1,
                   .fill = absent_value(array, creation)};
    reverse_words(form.fill, form.big_endian ? word_bytes(stored.type) : 1);
    for (const Hdf5Filter& filter : read_filters(creation)) {
        form.steps.push_back(step_of(filter, stored.type.bytes));
    }
    if (array.type.needs_conversion) {
        fail("its numbers are stored in a form that only the HDF5 library converts");
    }
    if (!array.filters) {
        fail("it is set to leave its edge chunks unfiltered");
    }
    return form;
}

class RawChunkFinder {
public:
    RawChunkFinder(const std::shared_ptr<const Hdf5Array>& array, const ChunkForm& form)
        : array_(array), fetcher_(array), stored_fill_(form.fill) {
        reverse_words(stored_fill_, form.big_endian ? word_bytes(array->type.stored.type) : 1);
    }

    FoundChunk find(const Shape& index) {
        corner_ = scaled(index, array_->block);
        const auto name = [this] { return fetcher_.name_of(corner_); };
        BlockFetcher::Fetched fetched;
        try {
            const LentDecoder lent(decoder_);
            fetched = fetcher_.fetch(corner_);
        } catch (const Damage& damage) {
            damaged("{}: {}", name(), damage.what());
        }
        // Only the library's own reading tells an absent chunk from one that it cannot find.
        if (!fetched.is_stored_chunk && is_all_fill(fetched.bytes)) {
            return {};
        }
        FoundChunk found{.object = object_in_memory(fetched.bytes), .name = name};
        if (fetched.filters.size() != array_->filters->size()) {
            found.filters = fetched.filters;
        }
        return found;
    }

private:
    bool is_all_fill(ConstBytes block) const {
        const Box box{corner_, array_->block};
        const int64_t width = std::ssize(stored_fill_);
        bool is_fill = true;
        for_each_common_run(
            box, inside(box, array_->description.info.shape),
            [&](int64_t first, int64_t /*in_array*/, int64_t count) {
                const ConstBytes run = block.subspan(first * width, count * width);
                is_fill = is_fill && std::ranges::equal(run.first(width), stored_fill_) &&
                          std::memcmp(run.data(), run.data() + width, run.size() - width) == 0;
            });
        return is_fill;
    }

    std::shared_ptr<const Hdf5Array> array_;
    BlockFetcher fetcher_;
    Decoder decoder_;
    Value stored_fill_;
    Shape corner_;
};

} // namespace

std::function<StoredChunks()> hdf5_chunks(const std::shared_ptr<const Hdf5Array>& array) {
    if (array->description.chunk.empty()) {
        return nullptr;
    }
    return [array] {
        const ChunkForm form = concerning(array->name, [&] { return form_of(*array); });
        const auto open = [array, form] {
            return [finder = std::make_shared<RawChunkFinder>(array, form)](const Shape& index) {
                return finder->find(index);
            };
        };
        return StoredChunks{form, open};
    };
}

LevelCopy fit_to_hdf5(const ChunkForm& form, Checksum wanted) {
    LevelCopy copy = plain_copy(form, wanted);
    if (!codec_of(copy.to)) {
        fail("dicer writes HDF5 chunks in zlib, zstd or Blosc, and these are in {}; {}",
             steps_text(copy.to), compress_anew);
    }
    if (form.big_endian || !std::ranges::is_sorted(copy.to.order)) {
        fail("dicer writes HDF5 chunks little-endian and in C order, and these are not; {}",
             compress_anew);
    }
    copy.zstd_frames = ZstdFrames::one_with_size;
    return copy;
}

Codec level_codec(const Target& target, size_t level) {
    const LevelCopy* copy = copy_of(target, level);
    if (copy == nullptr) {
        return target.codec;
    }
    Codec codec = codec_of(copy->to).value();
    codec.checksum = copy->checksum;
    return codec;
}

} // namespace dicer::hdf5
