#include "formats/nrrd/nrrd_volume.h"

#include "core/array/text.h"
#include "core/dataset/early_stop.h"
#include "core/store/files.h"
#include "core/system/once.h"
#include "core/verify/packed.h"
#include "formats/nrrd/data_files.h"
#include "formats/nrrd/nrrd_description.h"

#include <algorithm>
#include <array>
#include <functional>
#include <utility>

namespace dicer::nrrd {
namespace {

constexpr int64_t skip_to_end = -1;

// All that it takes to find the elements.
struct DataPlan {
    std::vector<std::string> paths;
    int64_t start = 0; // in each file
    int64_t line_skip = 0;
    int64_t byte_skip = 0;
    int64_t part_bytes = 0; // of the elements in each file
    Encoding encoding = Encoding::raw;
    ElementType type;
    Path spill_folder;
};

int64_t after_lines(const File& file, int64_t offset, int64_t count) {
    while (count > 0) {
        const std::string text = bytes_in(file, {offset, std::min(4 * KiB, file.size() - offset)});
        if (text.empty()) {
            damaged("{} is truncated: it ends within the lines that are to be skipped",
                    file.name());
        }
        for (size_t n = 0; n < text.size() && count > 0; ++n, ++offset) {
            count -= text[n] == '\n' ? 1 : 0;
        }
    }
    return offset;
}

// Each of these two returns the part, and how many bytes of elements it has.
std::pair<DataPart, int64_t> find_raw_part(const DataPlan& plan, const File& file, int64_t start) {
    const int64_t there = file.size() - start;
    const int64_t skip = plan.byte_skip == skip_to_end ? there - plan.part_bytes : plan.byte_skip;
    // Counted from its end, a file that is too short has no known beginning.
    const int64_t bytes = skip < 0 ? 0 : std::clamp<int64_t>(there - skip, 0, plan.part_bytes);
    return {{.stored = {start + std::clamp<int64_t>(skip, 0, there), bytes}}, bytes};
}

std::pair<DataPart, int64_t> decode_part(const DataPlan& plan, const File& file, int64_t start,
                                         const File& copy) {
    int64_t skip = plan.byte_skip;
    if (plan.encoding == Encoding::text || plan.encoding == Encoding::hex) {
        start = std::min(start + std::exchange(skip, 0), file.size());
    }
    const File stream = File::remote(file.name(), range_of(file, start, file.size() - start));
    int64_t seen = 0;
    if (skip == skip_to_end) {
        decode_stream(stream, plan.encoding, plan.type,
                      [&](ConstBytes bytes) { seen += std::ssize(bytes); });
        skip = seen < plan.part_bytes ? seen : seen - plan.part_bytes;
        seen = 0;
    }
    const auto kept_of = [&](int64_t count) {
        return std::clamp<int64_t>(count - skip, 0, plan.part_bytes);
    };
    const int64_t used = decode_stream(stream, plan.encoding, plan.type, [&](ConstBytes bytes) {
        const int64_t first = std::clamp<int64_t>(skip - seen, 0, std::ssize(bytes));
        copy.write(bytes.subspan(first, kept_of(seen + std::ssize(bytes)) - kept_of(seen)));
        seen += std::ssize(bytes);
    });
    return {{.stored = {start, used}, .other_bytes = seen - kept_of(seen)}, kept_of(seen)};
}

// Up to the first file that is short, or is missing with all that follow it.
FoundData find_data(const DataPlan& plan) {
    FoundData found;
    if (plan.encoding != Encoding::raw) {
        File copy = File::temporary(plan.spill_folder);
        copy.set_name(plan.paths[0]);
        found.copy = std::make_shared<const File>(std::move(copy));
    }
    for (const std::string& path : plan.paths) {
        if (!is_file(path)) {
            if (found.parts.empty() || is_file(plan.paths.back())) {
                damaged("the data file {} is missing", path);
            }
            break;
        }
        const File file = open_input_file(path);
        const int64_t start = after_lines(file, plan.start, plan.line_skip);
        auto [part, bytes] = found.copy ? decode_part(plan, file, start, *found.copy)
                                        : find_raw_part(plan, file, start);
        part.path = path;
        found.parts.push_back(std::move(part));
        found.bytes += bytes;
        if (bytes < plan.part_bytes) {
            if (&path != &plan.paths.back() && is_file(plan.paths.back())) {
                damaged("{} is truncated: it has {} bytes of values, and should have {}", path,
                        bytes, plan.part_bytes);
            }
            break;
        }
    }
    return found;
}

// Files hold whole steps along one axis, and one step along each axis before it.
Shape block_of(Shape shape, int64_t files) {
    int64_t left = files;
    for (int64_t& extent : shape) {
        const int64_t ways = std::min(left, extent);
        if (left % ways != 0 || extent % ways != 0) {
            break;
        }
        left /= ways;
        extent /= ways;
    }
    if (left != 1) {
        damaged("its sizes do not divide among its {} data files", files);
    }
    return shape;
}

bool is_big_endian(const NrrdHeader& header, const ElementType& type, Encoding encoding) {
    if (encoding == Encoding::text || word_bytes(type) == 1) {
        return false;
    }
    const std::string order = lower_case(header.field("endian"));
    if (order != "little" && order != "big") {
        damaged("its header must say 'endian: little' or 'endian: big'");
    }
    return order == "big";
}

// Counts steps along the slowest axis, which is all that can be cut off and leave an array.
Doubt cut_short(const std::string& name, const ArrayInfo& info, int64_t bytes) {
    const int64_t whole_steps = bytes / (info.bytes() / info.shape[0]);
    if (info.rank() < 3 || axis_role(info.axes[0]) == 'y') {
        damaged("{} is truncated: it has {} bytes of values, and its header needs {}", name, bytes,
                info.bytes());
    }
    int64_t planes_per_step = 1;
    for (size_t d = 1; d < info.rank() && axis_role(info.axes[d]) != 'y'; ++d) {
        planes_per_step *= info.shape[d];
    }
    const int64_t found = whole_steps * planes_per_step;
    return early_stop(name,
                      {.found = found, .planned = info.shape[0] * planes_per_step, .read = found});
}

NrrdVolume parse_volume(const File& file, const Path& path, DataPlan& plan) {
    const NrrdHeader header = read_nrrd_header(file);
    NrrdVolume volume{.description = describe_nrrd(header),
                      .header_path = path,
                      .header_bytes = std::ssize(header.text),
                      .is_detached = header.is_detached(),
                      .encoding = parse_encoding(header.field("encoding"))};
    const ArrayInfo& info = volume.description.info;
    volume.big_endian = is_big_endian(header, info.type, volume.encoding);
    plan.paths = data_files_of(header, path);
    volume.block = block_of(info.shape, std::ssize(plan.paths));
    plan.start = volume.is_detached ? 0 : volume.header_bytes;
    plan.line_skip = header.count("lineskip", 0, 0);
    plan.byte_skip = header.count("byteskip", skip_to_end, 0);
    plan.part_bytes = info.bytes() / std::ssize(plan.paths);
    plan.encoding = volume.encoding;
    plan.type = info.type;
    if (plan.byte_skip == skip_to_end &&
        (plan.encoding == Encoding::text || plan.encoding == Encoding::hex)) {
        damaged("'byte skip: -1' does not go with text or hex");
    }
    constexpr std::array codecs{"none", "text", "hex", "gzip", "bzip2"};
    volume.description.codec = codecs.at(static_cast<size_t>(plan.encoding));
    return volume;
}

void note_surplus(const DataPart& part, Description& description) {
    const int64_t surplus = open_input_file(part.path).size() - part.stored.end();
    if (surplus > 2) { // more than a line break
        description.notices.push_back(
            fmt::format("{}: ignoring {} bytes after the array", part.path, surplus));
    }
}

} // namespace

NrrdVolume read_nrrd_volume(const Path& path, bool lenient, const Path& spill_folder) {
    DataPlan plan{.spill_folder = spill_folder};
    NrrdVolume volume =
        concerning(path.string(), [&] { return parse_volume(open_input_file(path), path, plan); });
    Description& description = volume.description;
    ArrayInfo& info = description.info;
    std::vector<std::string> paths = plan.paths;

    const auto look = made_on_demand([plan] { return find_data(plan); });
    if (lenient || plan.encoding == Encoding::raw) {
        const FoundData& found = concerning(path.string(), [&] { return std::cref(look()); });
        if (found.bytes < info.bytes()) {
            tolerate(cut_short(path, info, found.bytes), lenient, description);
            info.shape[0] = found.bytes / (info.bytes() / info.shape[0]);
        }
        paths.resize(found.parts.size());
        note_surplus(found.parts.back(), description);
    }
    volume.data = [look, path, info, lenient,
                   has_skip = plan.byte_skip != 0]() -> const FoundData& {
        const FoundData& found = look();
        if (found.bytes < info.bytes()) {
            refuse(cut_short(path, info, found.bytes));
        }
        // It is too late for a notice, and the sizes or the type may well be wrong.
        if (!lenient && !has_skip && found.parts[0].other_bytes > 0) {
            refuse({.fault = path.string() + " holds more values than its header describes",
                    .way_round = "reads the first ones"});
        }
        return found;
    };
    if (volume.is_detached) {
        description.files.assign(paths.begin(), paths.end());
    }
    return volume;
}

Box box_of_part(const NrrdVolume& volume, int64_t number) {
    Shape grid = grid_shape(volume.description.info.shape, volume.block);
    grid[0] = max_data_files;
    return {scaled(unravel(number, grid), volume.block), volume.block};
}

void take_nrrd_inventory(const NrrdVolume& volume, Inventory& inventory) {
    const Description& description = volume.description;
    if (!inventory.held.lacks(0, *description.metadata).empty()) {
        inventory.add_note("the header of " + volume.header_path);
    }
    const FoundData& data = volume.data();
    const int64_t part_bytes = element_count(volume.block) * description.info.type.bytes;
    int64_t left = description.info.bytes();
    for (const DataPart& part : data.parts) {
        const File file = open_input_file(part.path);
        ByteLedger ledger(file);
        ledger.subtract({0, volume.is_detached ? 0 : volume.header_bytes});
        ledger.subtract(
            {part.stored.offset, data.copy ? part.stored.size : std::min(left, part.stored.size)});
        left -= std::min(left, part_bytes);
        ledger.report(inventory);
        if (part.other_bytes > 0) {
            inventory.add_data(fmt::format("{} decoded bytes of {} that are not in the array",
                                           part.other_bytes, part.path));
        }
    }
    if (data.copy && data.bytes > description.info.bytes()) {
        inventory.add_data("the incomplete last planes of " + volume.header_path);
    }
}

} // namespace dicer::nrrd
