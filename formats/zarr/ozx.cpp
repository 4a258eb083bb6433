#include "formats/zarr/ozx.h"

#include "core/codec/checksum.h"
#include "core/dataset/header_fields.h"
#include "core/dataset/zip_inventory.h"
#include "core/system/buffer.h"

#include <algorithm>
#include <vector>

namespace dicer::zarr {
namespace {

constexpr uint16_t zip64_version = 45;

struct ZipEntry {
    std::string name;
    uint64_t offset = 0;
    uint64_t size = 0;
    uint32_t crc = 0;
};

std::vector<ZipEntry> files_to_pack(const Path& folder) {
    std::vector<ZipEntry> entries;
    for (const auto& file : std::filesystem::recursive_directory_iterator(folder)) {
        if (file.is_regular_file()) {
            entries.push_back({file.path().lexically_relative(folder)});
        }
    }
    std::ranges::sort(entries, {}, [](const ZipEntry& entry) {
        const bool is_metadata = entry.name.ends_with("zarr.json");
        return std::tuple(!is_metadata, is_metadata ? std::ranges::count(entry.name, '/') : 0,
                          std::string_view(entry.name));
    });
    return entries;
}

std::string zip_header(const ZipEntry& entry, bool is_central) {
    constexpr uint16_t utf8_names = 0x800;
    constexpr uint16_t first_of_january_1980 = 0x21;
    constexpr uint16_t made_on_unix = 0x300 | zip64_version;
    constexpr uint32_t readable_file = 0100644U << 16U;
    const auto extra_bytes = static_cast<uint16_t>(is_central ? 24 : 16);
    std::string bytes = is_central ? "PK\1\2" : "PK\3\4";
    if (is_central) {
        append_numbers(bytes, made_on_unix);
    }
    append_numbers(bytes, zip64_version, utf8_names, uint32_t{0}, first_of_january_1980, entry.crc,
                   in_extra_field, in_extra_field, static_cast<uint16_t>(entry.name.size()),
                   static_cast<uint16_t>(4 + extra_bytes));
    if (is_central) {
        append_numbers(bytes, uint32_t{0}, uint16_t{0}, readable_file, in_extra_field);
    }
    bytes += entry.name;
    append_numbers(bytes, uint16_t{1}, extra_bytes, entry.size, entry.size);
    if (is_central) {
        append_numbers(bytes, entry.offset);
    }
    return bytes;
}

std::string zip_ending(uint64_t count, uint64_t directory, uint64_t end) {
    std::string bytes = "PK\6\6";
    append_numbers(bytes, uint64_t{44}, zip64_version, zip64_version, uint64_t{0}, count, count,
                   end - directory, directory);
    bytes += "PK\6\7";
    append_numbers(bytes, uint32_t{0}, end, uint32_t{1});
    bytes += "PK\5\6";
    // Some readers look only here, so a number that fits is given, and any other is all ones.
    const auto entries = static_cast<uint16_t>(std::min<uint64_t>(count, UINT16_MAX));
    const auto narrowed = [](uint64_t number) {
        return static_cast<uint32_t>(std::min<uint64_t>(number, in_extra_field));
    };
    append_numbers(bytes, uint32_t{0}, entries, entries, narrowed(end - directory),
                   narrowed(directory), static_cast<uint16_t>(ozx_comment.size()));
    return bytes.append(ozx_comment);
}

} // namespace

void pack_ozx(const Path& folder, const Path& archive, bool keeps_folder) {
    File out = File::open_for_writing(archive);
    uint64_t end = 0;
    const auto append = [&](ConstBytes bytes) {
        out.write_at(static_cast<int64_t>(end), bytes);
        end += bytes.size();
    };
    std::vector<ZipEntry> entries = files_to_pack(folder);
    Buffer buffer;
    for (ZipEntry& entry : entries) {
        const File file = File::open(folder / entry.name);
        const int64_t size = file.size();
        entry.offset = end;
        entry.size = static_cast<uint64_t>(size);
        end += zip_header(entry, false).size();
        for (int64_t at = 0; at < size; at += MiB) {
            const Bytes part = buffer.reserve(MiB).first(std::min(MiB, size - at));
            file.read_at(at, part);
            entry.crc = zip_crc32_of(entry.crc, part);
            append(part);
        }
        out.write_at(static_cast<int64_t>(entry.offset), bytes_of(zip_header(entry, false)));
        if (!keeps_folder) { // so that the disk holds the data only once
            std::filesystem::remove(folder / entry.name);
        }
    }
    const uint64_t directory = end;
    for (const ZipEntry& entry : entries) {
        append(bytes_of(zip_header(entry, true)));
    }
    append(bytes_of(zip_ending(entries.size(), directory, end)));
    out.close();
    if (!keeps_folder) {
        std::filesystem::remove_all(folder);
    }
}

} // namespace dicer::zarr
