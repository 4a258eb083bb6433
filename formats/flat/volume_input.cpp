// MRC and NIfTI: a header and then packed values, in a file that may be gzipped.
#include "core/array/value.h"
#include "core/codec/gzip_file.h"
#include "core/pipeline/flat_io.h"
#include "core/system/once.h"
#include "formats/flat/flat_formats.h"
#include "formats/flat/volume_header.h"
#include "formats/store/files.h"

namespace dicer {
namespace {

constexpr int64_t most_kept_header_bytes = 4 * MiB;

std::string contents_head(const File& file, int64_t count) {
    return is_gzip(file.head(2)) ? gunzipped_head(file, count) : file.head(count);
}

std::string contents_head(const Probe& probe) {
    return is_gzip(probe.head) ? gunzipped_head(open_input_file(probe.path), KiB) : probe.head;
}

// The other file of a pair, whose name has the ending `from` changed to `to`.
std::optional<Path> partner(const Path& path, std::string_view from, std::string to) {
    Path name =
        lower_case(path.extension().string()) == ".gz" ? Path(path).replace_extension() : path;
    const std::string ending = name.extension();
    if (lower_case(ending) != from) {
        return std::nullopt;
    }
    if (ending != from) {
        std::ranges::transform(to, to.begin(), [](unsigned char c) { return std::toupper(c); });
    }
    name.replace_extension(to);
    for (const Path& candidate : {name, Path(name.string() + ".gz")}) {
        if (is_file(candidate)) {
            return candidate;
        }
    }
    return std::nullopt;
}

// Intensity scaling, orientation and vendors' records are not applied, so they travel as they are.
void keep_header(Description& description, const File& file, int64_t size) {
    if (size > most_kept_header_bytes) {
        description.not_covered.push_back(fmt::format("its header of {}", size_text(size)));
        return;
    }
    std::string bytes = contents_head(file, size);
    bytes.erase(bytes.find_last_not_of('\0') + 1);
    keep_metadata(description, "header_hex", hex_text(bytes_of(bytes)));
}

// The values are inflated to a temporary file when they are first read.
Dataset gzipped_dataset(const FlatHeader& header, const Path& path, const Path& spill_folder) {
    const auto inflated = made_on_demand([=] {
        File copy = gunzipped(open_input_file(path), spill_folder);
        copy.set_name(path);
        FlatHeader checked = header;
        check_length(checked, copy);
        if (!checked.description.notices.empty()) {
            damaged("{} holds more than its header describes; gunzip it to read the array alone",
                    path.string());
        }
        return flat_dataset(header, std::make_shared<const File>(std::move(copy)));
    });
    Dataset dataset = flat_dataset(header, std::make_shared<const File>(open_input_file(path)));
    dataset.source = [inflated, source = dataset.source()]() mutable {
        source.open = [inflated](ElementKernels& kernels) {
            return inflated().source().open(kernels);
        };
        return source;
    };
    dataset.plain = [inflated, plain = dataset.plain()]() mutable {
        plain.open = [inflated] { return inflated().plain().open(); };
        return plain;
    };
    return dataset;
}

Dataset volume_dataset(FlatHeader header, const Path& path, const OpenOptions& options) {
    const auto file = std::make_shared<const File>(open_input_file(path));
    // The values of a pair may start with any bytes.
    if (header.layout.offset == 0 ? lower_case(path.extension().string()) == ".gz"
                                  : is_gzip(file->head(2))) {
        return gzipped_dataset(header, path, options.spill_folder);
    }
    check_length(header, *file);
    return flat_dataset(header, file);
}

} // namespace

bool is_mrc(const Probe& probe) {
    return !probe.head.empty() &&
           is_mrc_header(contents_head(probe), open_input_file(probe.path).size());
}

Dataset open_mrc(const Path& path, const OpenOptions& options) {
    require_single_array(path.string(), options);
    const File file = open_input_file(path);
    const std::string head = contents_head(file, KiB);
    FlatHeader header = concerning(path.string(), [&] { return parse_mrc_header(head); });
    keep_header(header.description, file, header.layout.offset);
    return volume_dataset(header, path, options);
}

bool is_nifti(const Probe& probe) {
    const auto header = partner(probe.path, ".img", ".hdr");
    return is_nifti_header(header ? contents_head(open_input_file(*header), KiB)
                                  : contents_head(probe));
}

Dataset open_nifti(const Path& path, const OpenOptions& options) {
    require_single_array(path.string(), options);
    const File file = open_input_file(partner(path, ".img", ".hdr").value_or(path));
    const std::string head = contents_head(file, KiB);
    FlatHeader header = concerning(file.name(), [&] { return parse_nifti_header(head); });
    const bool is_pair = is_nifti_pair(head);
    const auto values = is_pair ? partner(file.name(), ".hdr", ".img") : path;
    if (!values) {
        damaged("{} is only a header, and the .img file of the same name is missing", file.name());
    }
    keep_header(header.description, file, is_pair ? most_kept_header_bytes : header.layout.offset);
    header.description.files = {file.name(), *values};
    return volume_dataset(header, *values, options);
}

} // namespace dicer
