#include "core/dataset/flat/volume_file.h"

#include "core/array/text.h"
#include "core/array/value.h"
#include "core/codec/gzip_file.h"
#include "core/dataset/flat/flat_dataset.h"
#include "core/pipeline/fetching_ahead.h"
#include "core/store/files.h"
#include "core/system/once.h"

namespace dicer {
namespace {

// The values are inflated to a temporary file when they are first read.
Dataset gzipped_dataset(const FlatHeader& header, const Path& path, const Path& spill_folder) {
    const auto inflated = made_on_demand([=] {
        File copy = gunzipped(open_input_file(path), spill_folder);
        copy.set_name(path);
        FlatHeader checked = header;
        check_length(checked, copy);
        if (checked.description.notices.size() > header.description.notices.size()) {
            damaged("{} holds more than its header describes; gunzip it to read the array alone",
                    path.string());
        }
        return flat_dataset(header, std::make_shared<const File>(std::move(copy)));
    });
    Dataset dataset = flat_dataset(header, std::make_shared<const File>(open_input_file(path)));
    // Inflating it has shown that it holds no more than its header describes.
    dataset.description.inventories = header.description.inventories;
    dataset.description.inventories.emplace_back([header, path](Inventory& inventory) {
        if (header.prefix == Prefix::metadata) {
            note_kept_header(header.description, path, inventory);
        } else if (header.layout.offset > 0) {
            inventory.add_data(
                fmt::format("the first {} bytes in {}", header.layout.offset, path.string()));
        }
    });
    dataset.source = [inflated, source = dataset.source()]() mutable {
        source.open = [inflated](ElementKernels& kernels) {
            return inflated().source().open(kernels);
        };
        return with_scout(source, nullptr);
    };
    dataset.plain = [inflated, plain = dataset.plain()]() mutable {
        plain.scout = nullptr;
        plain.open = [inflated] { return inflated().plain().open(); };
        return plain;
    };
    // The bytes that the header inflates from are no pixels, and nor is what follows the gzip data.
    dataset.storage = [path, header](const VisitRange& visit) {
        const auto [start, end] = gzip_range_after(open_input_file(path), header.layout.offset);
        visit({.file = path,
               .offset = start,
               .box = whole(header.description.info.shape),
               .compressed_bytes = end - start});
    };
    return dataset;
}

} // namespace

std::string contents_head(const File& file, int64_t count) {
    return is_gzip(file.head(2)) ? gunzipped_head(file, count) : file.head(count);
}

std::string contents_head(const Probe& probe) {
    return is_gzip(probe.head) ? gunzipped_head(open_input_file(probe.path), KiB) : probe.head;
}

void keep_header(Description& description, const File& file, int64_t size) {
    if (size > most_kept_header_bytes) {
        description.not_covered.push_back(fmt::format("its header of {}", size_text(size)));
        return;
    }
    std::string bytes = contents_head(file, size);
    bytes.erase(bytes.find_last_not_of('\0') + 1);
    keep_metadata(description, "header_hex", hex_text(bytes_of(bytes)));
}

Dataset volume_dataset(FlatHeader header, const Path& path, const Path& spill_folder) {
    const auto file = std::make_shared<const File>(open_input_file(path));
    // The values of a pair may start with any bytes.
    if (header.layout.offset == 0 ? lower_case(path.extension().string()) == ".gz"
                                  : is_gzip(file->head(2))) {
        return gzipped_dataset(header, path, spill_folder);
    }
    check_length(header, *file);
    return flat_dataset(header, file);
}

} // namespace dicer
