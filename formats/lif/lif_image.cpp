#include "formats/lif/lif_image.h"

#include "core/array/layout.h"
#include "core/array/text.h"
#include "core/dataset/early_stop.h"
#include "core/dataset/meaning.h"
#include "core/verify/packed.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <optional>
#include <string_view>
#include <utility>

namespace dicer::lif {
namespace {

constexpr size_t colour_samples = 3;
constexpr size_t most_channels = 4096;

struct StoredAxis {
    Axis axis;
    int64_t length = 1;
    int64_t stride = 0;
    Shape offsets; // of each index, for channels that are not evenly spaced

    int64_t offset_of(int64_t index) const {
        return offsets.empty() ? checked_product(index, stride) : offsets[index];
    }
};

struct TileLayout {
    ElementType type;
    std::vector<StoredAxis> axes;
    int64_t start = 0; // within the block
    Shape sample_order;
    std::vector<std::string> names;
    std::vector<std::string> colours;
    Json orientation;
};

ElementType channel_type(const Channel& channel) {
    constexpr int64_t float_data = 1;
    if (channel.bits < 1 || channel.bits > 64 || channel.data_type < 0 ||
        channel.data_type > float_data || channel.offset < 0) {
        damaged("a channel has {} bits of data type {}, at byte {}", channel.bits,
                channel.data_type, channel.offset);
    }
    const auto bytes = std::bit_ceil(static_cast<uint64_t>(ceil_div(channel.bits, 8)));
    return element_type(channel.data_type == float_data ? Kind::real : Kind::unsigned_integer,
                        static_cast<int64_t>(bytes));
}

ElementType common_type(const std::vector<Channel>& channels) {
    if (channels.empty() || channels.size() > most_channels) {
        fail("it has {} channels, and dicer takes 1 to {}", channels.size(), most_channels);
    }
    ElementType type = channel_type(channels.front());
    for (const Channel& channel : channels) {
        if (channel_type(channel) != type) {
            fail("it has channels of both {} and {}, which one array cannot hold", type_name(type),
                 type_name(channel_type(channel)));
        }
    }
    return type;
}

// Where red, green and blue are, if all channels come in such interleaved threes; else empty.
Shape colour_order(const std::vector<Channel>& channels, int64_t sample_bytes) {
    if (channels.size() % colour_samples != 0) {
        return {};
    }
    Shape order(colour_samples, -1);
    for (size_t n = 0; n < channels.size(); ++n) {
        const Channel& channel = channels[n];
        const auto place = static_cast<int64_t>(n % colour_samples);
        if (channel.sample < 1 || channel.sample > std::ssize(order) ||
            channel.sample != channels[place].sample ||
            channel.offset != channels[n - place].offset + place * sample_bytes) {
            return {};
        }
        order[channel.sample - 1] = place;
    }
    return std::ranges::min(order) < 0 ? Shape{} : order;
}

void add_channels(TileLayout& layout, const std::vector<Channel>& channels) {
    layout.sample_order = colour_order(channels, layout.type.bytes);
    const bool is_colour = !layout.sample_order.empty();
    layout.start = channels.front().offset;
    StoredAxis own{.axis = {.name = "c"}};
    for (size_t n = 0; n < channels.size(); n += is_colour ? colour_samples : 1) {
        own.offsets.push_back(channels[n].offset - layout.start);
        layout.names.push_back(is_colour ? "" : channels[n].name);
        layout.colours.push_back(is_colour ? "" : channels[n].colour);
    }
    own.length = std::ssize(own.offsets);
    if (own.length > 1) {
        own.stride = own.offsets[1];
        const auto is_uneven = [&](int64_t a, int64_t b) { return b - a != own.stride; };
        if (std::ranges::adjacent_find(own.offsets, is_uneven) == own.offsets.end()) {
            own.offsets.clear();
        }
        layout.axes.push_back(own);
    }
    if (is_colour) {
        layout.axes.push_back(
            {.axis = {.name = "s"}, .length = colour_samples, .stride = layout.type.bytes});
    }
}

// The XML has seven digits or so, which a division or a change of unit would bury in noise.
double rounded(double value) { return rounded_to_digits(value, 12); }

Axis dimension_axis(const Dimension& dimension) {
    constexpr std::array names{"x",        "y",       "z",          "t",    "emission", "rotation",
                               "xt_slice", "t_slice", "excitation", "tile", "loop"};
    const int64_t id = dimension.id;
    Axis axis{.name = id >= x_dimension && id <= loop_dimension ? names.at(id - x_dimension)
                                                                : fmt::format("dimension{}", id)};
    if (dimension.unit.empty() || dimension.count < 2) {
        return axis;
    }
    double factor = 1;
    std::string_view unit = dimension.unit;
    if (unit == "m") {
        const bool is_wavelength = id == emission_dimension || id == excitation_dimension;
        factor = is_wavelength ? 1e9 : 1e6;
        unit = is_wavelength ? "nanometer" : "micrometer";
    }
    const double step = dimension.length / static_cast<double>(dimension.count - 1);
    calibrate(axis, rounded(std::abs(step) * factor), unit);
    // An origin of 0 is often stored as 1e-20.
    constexpr double least_origin = 1e-6;
    if (axis.scale && std::abs(dimension.origin) > least_origin * std::abs(step)) {
        axis.translation = rounded(dimension.origin * factor);
    }
    return axis;
}

bool has_axis(const TileLayout& layout, std::string_view name) {
    return std::ranges::any_of(layout.axes,
                               [&](const StoredAxis& each) { return each.axis.name == name; });
}

// A sweep of wavelengths with one detector.
void make_channels_of_sweep(TileLayout& layout, StoredAxis& sweep, bool runs_backwards) {
    layout.names.clear();
    layout.colours.clear();
    if (sweep.axis.unit == "nanometer" && sweep.length <= int64_t{most_channels}) {
        const double step = *sweep.axis.scale * (runs_backwards ? -1 : 1);
        for (int64_t n = 0; n < sweep.length; ++n) {
            const double wavelength = sweep.axis.translation + step * static_cast<double>(n);
            layout.names.push_back(fmt::format("{:.5g} nm", wavelength));
        }
    }
    sweep.axis = {.name = "c"};
}

void add_dimension(TileLayout& layout, const Dimension& dimension, const StoredTile& stored) {
    StoredAxis own{
        .axis = dimension_axis(dimension), .length = dimension.count, .stride = dimension.stride};
    const bool is_lateral = dimension.id == x_dimension || dimension.id == y_dimension;
    if (dimension.count == 1 && !is_lateral) {
        return;
    }
    if (has_axis(layout, own.axis.name)) {
        own.axis.name += std::to_string(layout.axes.size());
    }
    const bool is_sweep =
        dimension.id == emission_dimension || dimension.id == excitation_dimension;
    if (is_sweep && !has_axis(layout, "c")) {
        make_channels_of_sweep(layout, own, dimension.length < 0);
    } else if (dimension.length < 0) {
        layout.orientation["runs_backwards"].push_back(own.axis.name);
    }
    if (is_lateral && own.axis.unit == "micrometer" &&
        stored.tile < std::ssize(stored.image.places)) {
        const StagePlace& place = stored.image.places[stored.tile];
        own.axis.translation = rounded(1e6 * (dimension.id == x_dimension ? place.x : place.y));
    }
    layout.axes.push_back(std::move(own));
}

// Each stride must clear all that lies within it, or elements would share their bytes.
void check_nesting(std::vector<StoredAxis> axes, int64_t element_bytes) {
    std::ranges::sort(axes, {}, &StoredAxis::stride);
    int64_t span = element_bytes;
    for (const StoredAxis& each : axes) {
        if (each.length < 1 || (each.length > 1 && each.stride < span)) {
            damaged("its axis {} has {} elements that lie {} bytes apart", each.axis.name,
                    each.length, each.stride);
        }
        if (each.length > 1) {
            span += checked_product(each.length - 1, each.stride);
        }
    }
}

TileLayout layout_of(const StoredTile& stored) {
    const ImageElement& image = stored.image;
    if (image.dimensions.empty() || image.dimensions.size() > max_rank) {
        fail("it has {} dimensions, and dicer takes 1 to {}", image.dimensions.size(), max_rank);
    }
    TileLayout layout{.type = common_type(image.channels), .orientation = image.stage_turns};
    add_channels(layout, image.channels);
    std::optional<StoredAxis> tiles;
    for (const Dimension& dimension : image.dimensions) {
        if (dimension.id == tile_dimension && !tiles) {
            tiles = {
                .axis = {.name = "tile"}, .length = dimension.count, .stride = dimension.stride};
        } else {
            add_dimension(layout, dimension, stored);
        }
    }
    // A line scan gets a y, so that it is still a picture.
    if (!has_axis(layout, "y") && !has_axis(layout, "z")) {
        layout.axes.push_back({.axis = {.name = "y"}});
    }
    std::vector<StoredAxis> nested = layout.axes;
    std::erase_if(nested, [](const StoredAxis& each) { return !each.offsets.empty(); });
    nested.push_back(tiles.value_or(StoredAxis{}));
    check_nesting(std::move(nested), layout.type.bytes);
    layout.start += stored.tile > 0 ? tiles.value().offset_of(stored.tile) : 0;
    std::ranges::stable_sort(layout.axes, {}, [](const StoredAxis& each) {
        const std::string& name = each.axis.name;
        return name.size() == 1 ? std::string_view("tczyxs").find(name) + 1 : 0;
    });
    if (!layout.sample_order.empty() && !has_axis(layout, "c")) {
        layout.axes.back().axis.name = "c";
    }
    return layout;
}

// The planes of a tile, in the order in which they are stored. In a line scan each is one line.
class Planes {
public:
    explicit Planes(const TileLayout& layout) : layout_(layout), plane_(layout.axes.size(), 1) {
        Shape strides;
        for (const StoredAxis& each : layout.axes) {
            strides.push_back(each.length == 1 ? max_array_bytes : each.stride);
        }
        outer_ = order_of(strides);
        const size_t spanned = layout.sample_order.empty() ? 1 : 2;
        for (size_t n = 0; n <= spanned && !outer_.empty(); ++n) {
            const StoredAxis& inner = layout.axes[outer_.back()];
            const bool is_row_axis = inner.axis.name == "y" || inner.axis.name == "z";
            if (!inner.offsets.empty() || (n == spanned && !is_row_axis)) {
                break;
            }
            plane_[outer_.back()] = inner.length;
            bytes_ += inner.offset_of(inner.length - 1);
            outer_.pop_back();
        }
        for (const size_t d : outer_) {
            counts_.push_back(layout.axes[d].length);
        }
    }

    int64_t count() const { return element_count(counts_); }

    // With its offset within the block.
    Piece nth(int64_t number) const {
        Piece piece{.box = whole(plane_), .offset = layout_.start};
        const Shape index = unravel(number, counts_);
        for (size_t n = 0; n < outer_.size(); ++n) {
            piece.box.origin[outer_[n]] = index[n];
            piece.offset += layout_.axes[outer_[n]].offset_of(index[n]);
        }
        return piece;
    }

    int64_t count_within(int64_t block_bytes) const {
        int64_t least = 0;
        for (int64_t most = count(); least < most;) {
            const int64_t middle = least + (most - least + 1) / 2;
            if (nth(middle - 1).offset + bytes_ <= block_bytes) {
                least = middle;
            } else {
                most = middle - 1;
            }
        }
        return least;
    }

    Shape shape_of_first(int64_t count) const {
        Shape shape = plane_;
        const Shape reached = extents_reached(counts_, count);
        for (size_t n = 0; n < outer_.size(); ++n) {
            shape[outer_[n]] = reached[n];
        }
        return shape;
    }

    int64_t count_in(const Shape& shape) const {
        return element_count(shape) / element_count(plane_);
    }

private:
    const TileLayout& layout_;
    Shape plane_;
    int64_t bytes_ = layout_.type.bytes; // from a plane's first element to the end of its last
    AxisOrder outer_;
    Shape counts_;
};

// One piece, or one for each channel if those are not evenly spaced.
void add_whole_tile(PieceTable& pieces, const TileLayout& layout, int64_t block_offset) {
    const Piece all{.box = whole(pieces.shape()), .offset = block_offset + layout.start};
    const auto uneven = std::ranges::find_if(
        layout.axes, [](const StoredAxis& each) { return !each.offsets.empty(); });
    if (uneven == layout.axes.end()) {
        pieces.add(all);
        return;
    }
    const auto d = static_cast<size_t>(uneven - layout.axes.begin());
    for (int64_t channel = 0; channel < uneven->length; ++channel) {
        Piece piece = all;
        piece.box.origin[d] = channel;
        piece.box.shape[d] = 1;
        piece.offset += uneven->offsets[channel];
        pieces.add(piece);
    }
}

Description describe_tile(const TileLayout& layout, const Shape& shape) {
    Description description{.info = make_array_info(shape, layout.type)};
    ArrayInfo& info = description.info;
    std::ranges::transform(layout.axes, info.axes.begin(), &StoredAxis::axis);
    // A run may have stopped within its first round of channels.
    const auto first_channels = [&](std::vector<std::string> all) {
        all.resize(std::min(all.size(), static_cast<size_t>(channel_count(info))));
        return all;
    };
    set_channels(info, first_channels(layout.names));
    set_colours(info, first_channels(layout.colours));
    add_orientation(description, layout.orientation);
    return description;
}

} // namespace

bool has_any_plane(const StoredTile& stored) {
    try {
        const TileLayout layout = layout_of(stored);
        return Planes(layout).count_within(stored.block.size) > 0;
    } catch (const Error&) {
        return true; // so that it is listed, with what is wrong
    }
}

PiecedImage read_tile(const std::shared_ptr<const File>& file, const StoredTile& stored,
                      bool lenient) {
    const std::string subject = fmt::format("{}: image '{}'", file->name(), stored.name);
    const TileLayout layout = concerning(subject, [&] { return layout_of(stored); });
    const Planes planes(layout);
    const int64_t planned = concerning(subject, [&] { return planes.count(); });
    const int64_t found = planes.count_within(stored.block.size);
    const Shape shape = planes.shape_of_first(found);
    Description description = concerning(subject, [&] { return describe_tile(layout, shape); });
    description.info.name = stored.name;

    PieceForm form{.sample_order = layout.sample_order};
    for (const StoredAxis& each : layout.axes) {
        form.strides.push_back(each.stride);
    }
    const auto pieces = std::make_shared<PieceTable>(shape, layout.type);
    pieces->add_form(std::move(form));
    pieces->add_file(held_file(file));
    if (found == planned) {
        add_whole_tile(*pieces, layout, stored.block.offset);
    } else {
        tolerate(early_stop(subject,
                            {.found = found, .planned = planned, .read = planes.count_in(shape)}),
                 lenient, description);
        for (int64_t n = 0; n < found; ++n) {
            Piece piece = planes.nth(n);
            piece.offset += stored.block.offset;
            pieces->add(piece);
        }
    }
    return {.description = std::move(description), .pieces = pieces};
}

} // namespace dicer::lif
