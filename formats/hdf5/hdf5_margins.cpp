#include "formats/hdf5/hdf5_margins.h"

#include "core/dataset/stored_margins.h"
#include "formats/hdf5/hdf5_writing.h"

#include <vector>

namespace dicer::hdf5 {

void write_margins(const H5Id& file, const std::string& path, const std::string& prefix,
                   const Margins& margins, const ArrayInfo& image, Json& record) {
    const Codec codec{
        .compression = Compression::zlib, .level = 1, .checksum = Checksum::fletcher32};
    for (const Margin& margin : listed(margins)) {
        const std::string name = prefix + margin.name;
        const PlainArray array = plain_margin(margin, image);
        const Shape chunk = margin_chunk(margin, image);
        const H5Id dataset = create_dataset(file, Path(path).parent_path() / name, array.info,
                                            chunk, codec, zero_value({}));
        const auto store = [&](const Box& part, ConstBytes encoded) {
            const std::vector<hsize_t> corner(part.origin.begin(), part.origin.end());
            h5_written(H5Dwrite_chunk(dataset, H5P_DEFAULT, 0, corner.data(), encoded.size(),
                                      encoded.data()));
        };
        Json own = margin_record(margin, image, true);
        own["stored_chunks"] = encode_margin(array, whole(array.info.shape), chunk, codec, store);
        write_description(dataset, array.info, own);
        record_margin(record, margin, "../" + name);
    }
}

} // namespace dicer::hdf5
