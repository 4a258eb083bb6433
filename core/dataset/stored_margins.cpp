#include "core/dataset/stored_margins.h"

#include "core/codec/encode.h"
#include "core/system/buffer.h"
#include "core/system/once.h"
#include "core/verify/packed.h"

#include <algorithm>
#include <iterator>

namespace dicer {
namespace {

// A live output writes its last chunk again whenever it grows.
constexpr int64_t margin_chunk_bytes = 64 * KiB;

// Keeps the part of the array that it read last.
ReadMargin stored_margin_reader(const PlainArray& array, const AxisOrder& axes) {
    const Shape& shape = array.info.shape;
    Shape unit(shape.size(), 1);
    unit.back() = shape.back();
    return [axes, all = whole(shape), read = array.open(),
            block = grown(unit, shape, c_order(shape.size()), margin_chunk_bytes), held = Box(),
            bytes = Value()](const Shape& point, Bytes out) mutable {
        Shape start = permuted(point, axes);
        start.push_back(0);
        if (const Shape corner = scaled(block_index(start, block), block); corner != held.origin) {
            const Box wanted = intersection({corner, block}, all);
            held = {};
            bytes.resize(static_cast<size_t>(element_count(wanted.shape)));
            read(wanted, bytes);
            held = wanted;
        }
        copy_bytes(std::span(bytes).subspan(ravel(start, held), out.size()), out);
    };
}

// It is written first, so it may have more frames than an image that is growing.
bool fits_image(const ArrayInfo& margin, const AxisOrder& axes, const ArrayInfo& image) {
    if (margin.type != ElementType{} || margin.rank() != axes.size() + 1 ||
        margin.shape.back() < 1 || margin.shape.back() > most_margin_bytes ||
        !are_frame_axes(axes, image)) {
        return false;
    }
    for (size_t d = 0; d < axes.size(); ++d) {
        if (margin.shape[d] < image.shape[axes[d]]) {
            return false;
        }
    }
    return true;
}

std::vector<std::string> margin_faults(const std::string& name, const Dataset& array) {
    std::vector<std::string> faults;
    try {
        if (!array.as_output) {
            damaged("dicer did not write them");
        }
        Progress unseen;
        for (const Check& check : verify(std::nullopt, array.as_output(), {}, unseen).checks) {
            std::ranges::copy(check.failures, std::back_inserter(faults));
        }
    } catch (const Damage& damage) {
        faults.emplace_back(damage.what());
    }
    for (std::string& fault : faults) {
        fault = fmt::format("{}: {}", margin_title(name), fault);
    }
    return faults;
}

void add_to_audit(Dataset& image, const std::function<std::vector<std::string>()>& more) {
    image.as_output = [as_output = std::move(image.as_output), more] {
        StoredOutput stored = as_output();
        stored.audit = [audit = std::move(stored.audit), more] {
            std::vector<std::string> faults = audit();
            std::ranges::copy(more(), std::back_inserter(faults));
            return faults;
        };
        return stored;
    };
}

} // namespace

int64_t margin_writer_bytes(const Margins& margins) {
    constexpr int64_t copies = 6;
    int64_t largest = 0;
    for (const Margin& margin : listed(margins)) {
        largest = std::max({largest, margin.bytes, margin_chunk_bytes});
    }
    return copies * largest;
}

size_t leading_axis(const Margin& margin, const ArrayInfo& image) {
    const auto growing = std::ranges::find(margin.axes, image.growing_axis.value_or(0));
    return growing == margin.axes.end() ? 0 : static_cast<size_t>(growing - margin.axes.begin());
}

Shape margin_chunk(const Margin& margin, const ArrayInfo& image) {
    Shape limit = margin_info(margin, image).shape;
    if (margin.axes.empty()) {
        return limit;
    }
    const size_t leading = leading_axis(margin, image);
    AxisOrder order = c_order(limit.size());
    std::rotate(order.begin(), order.begin() + leading, order.begin() + leading + 1);
    limit[leading] = margin_chunk_bytes;
    Shape unit(limit.size(), 1);
    unit.back() = margin.bytes;
    return grown(unit, limit, order, margin_chunk_bytes);
}

int64_t encode_margin(const PlainArray& array, const Box& box, const Shape& chunk,
                      const Codec& codec,
                      const std::function<void(const Box& part, ConstBytes encoded)>& store) {
    if (element_count(box.shape) == 0) {
        return 0;
    }
    const PlainRead read = array.open();
    const Tiling parts(box, chunk);
    Encoder encoder(codec, 1);
    Value padded(static_cast<size_t>(element_count(chunk)));
    Buffer packed;
    Buffer encoded;
    for (const Box& part : parts) {
        const Bytes elements = packed.reserve(element_count(part.shape));
        read(part, elements);
        std::ranges::fill(padded, std::byte{0});
        copy_overlap(part, elements, {part.origin, chunk}, padded, 1);
        const Bytes room = encoded.reserve(encoded_bound(std::ssize(padded)));
        store(part, room.first(encoder.encode(padded, {1}, room)));
    }
    return parts.size();
}

void attach_margins(Dataset& image, const std::vector<RecordedMargin>& recorded,
                    const std::function<Dataset(const std::string& path)>& open_array) {
    Description& description = image.description;
    std::vector<Margin> all;
    for (const RecordedMargin& margin : recorded) {
        try {
            const Dataset array = open_array(margin.path);
            const ArrayInfo& info = array.description.info;
            if (!fits_image(info, margin.axes, description.info)) {
                damaged("{} does not have a row of bytes for each frame", margin.path);
            }
            all.push_back(
                {.name = margin.name,
                 .bytes = info.shape.back(),
                 .axes = margin.axes,
                 .open = [plain = made_on_demand(array.plain),
                          axes = margin.axes] { return stored_margin_reader(plain(), axes); },
                 .array = margin.path});
            add_to_audit(image, [array, name = margin.name] { return margin_faults(name, array); });
        } catch (const Damage& damage) {
            const std::string fault =
                fmt::format("{} cannot be read: {}", margin_title(margin.name), damage.what());
            description.notices.push_back(fault);
            description.not_covered.push_back(margin_title(margin.name));
            add_to_audit(image, [fault] { return std::vector{fault}; });
        }
    }
    description.margins = margins_of(std::move(all));
}

} // namespace dicer
