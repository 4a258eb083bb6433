#include "core/array/recipe.h"
#include "core/array/text.h"
#include "core/dataset/derived.h"
#include "core/dataset/stacked.h"
#include "formats/hdf5/hdf5_conventions.h"
#include "formats/hdf5/hdf5_inventory.h"

#include <algorithm>
#include <ctime>
#include <set>

namespace dicer::hdf5 {
namespace {

std::string imaris_channel(size_t level, int64_t time, int64_t channel) {
    return fmt::format("/DataSet/ResolutionLevel {}/TimePoint {}/Channel {}", level, time, channel);
}

// Every setting is text; empty if it is absent.
std::string imaris_setting(const H5Id& file, const std::string& group, const std::string& name) {
    return h5_exists(file, group) ? h5_string(h5_open(file, group), name.c_str()) : "";
}

int64_t count_groups(const H5Id& file, const std::string& parent, std::string_view prefix) {
    return std::ranges::count_if(h5_children(h5_open(file, parent)),
                                 [&](const std::string& name) { return name.starts_with(prefix); });
}

// The arrays are padded to whole chunks.
Shape imaris_size(const H5Id& file, size_t level) {
    Shape size;
    for (const std::string axis : {"Z", "Y", "X"}) {
        std::string text = imaris_setting(file, imaris_channel(level, 0, 0), "ImageSize" + axis);
        text = text.empty() && level == 0 ? imaris_setting(file, "/DataSetInfo/Image", axis) : text;
        size.push_back(concerning("ImageSize" + axis, [&] { return parse_count(text, 1); }));
    }
    return size;
}

Dataset imaris_volume(const H5Id& file, const std::string& channel, const Shape& size) {
    const auto lock = lock_hdf5();
    Dataset padded = hdf5_dataset(open_hdf5_array(file, channel + "/Data"));
    ArrayInfo& info = padded.description.info;
    if (!std::ranges::equal(size, info.shape, std::less_equal{})) {
        damaged("{} has the shape {}, less than the image's {}", channel, to_text(info.shape),
                to_text(size));
    }
    name_axes(info.axes, {"z", "y", "x"});
    Dataset image = with_recipe(padded, cropping(info, whole_ranges(size)));
    image.chunks = padded.chunks; // what lies past the image is their padding
    return image;
}

// From stamps such as 2020-01-01 12:00:01.500.
Axis imaris_time(const H5Id& file, int64_t count) {
    const auto seconds_at = [&](int64_t n) {
        const std::string stamp =
            imaris_setting(file, "/DataSetInfo/TimeInfo", fmt::format("TimePoint{}", n));
        std::tm time{};
        const char* rest = strptime(stamp.c_str(), "%Y-%m-%d %H:%M:%S", &time);
        return rest == nullptr
                   ? NAN
                   : static_cast<double>(timegm(&time)) + to_number<double>(rest).value_or(0);
    };
    Axis axis{.name = "t"};
    const double milliseconds = std::round(1000 * (seconds_at(count) - seconds_at(1)));
    calibrate_from_float(axis, milliseconds / 1000 / static_cast<double>(count - 1), "s");
    return axis;
}

void read_imaris_extents(const H5Id& file, ArrayInfo& info) {
    const auto setting = [&](const std::string& name) {
        return imaris_setting(file, "/DataSetInfo/Image", name);
    };
    const std::string unit = setting("Unit");
    for (size_t n = 0; n < 3; ++n) {
        const size_t d = info.rank() - 1 - n;
        const double low = to_number<double>(setting(fmt::format("ExtMin{}", n))).value_or(0);
        const double high = to_number<double>(setting(fmt::format("ExtMax{}", n))).value_or(low);
        calibrate_from_float(info.axes[d], (high - low) / static_cast<double>(info.shape[d]),
                             unit.empty() ? "um" : unit);
        info.axes[d].translation = info.axes[d].scale ? low + *info.axes[d].scale / 2 : 0;
    }
}

void read_imaris_channels(const H5Id& file, ArrayInfo& info) {
    std::vector<std::string> names;
    std::vector<std::string> colours;
    for (int64_t c = 0; c < channel_count(info); ++c) {
        const std::string group = fmt::format("/DataSetInfo/Channel {}", c);
        const std::string name = imaris_setting(file, group, "Name");
        names.push_back(name == "(name not specified)" ? "" : name);
        colours.emplace_back();
        for (const std::string& part : split(imaris_setting(file, group, "Color"), ' ')) {
            if (const auto share = to_number<double>(part); share && *share >= 0 && *share <= 1) {
                colours.back() += fmt::format("{:02X}", std::lround(255 * *share));
            }
        }
    }
    set_channels(info, names);
    set_colours(info, colours);
}

} // namespace

bool is_imaris(const H5Id& file) { return h5_exists(file, imaris_channel(0, 0, 0) + "/Data"); }

Dataset open_imaris(const H5Id& file, size_t level) {
    const auto level_count =
        static_cast<size_t>(count_groups(file, "/DataSet", "ResolutionLevel "));
    require_level(level, level_count);
    const int64_t times = count_groups(file, "/DataSet/ResolutionLevel 0", "TimePoint ");
    const int64_t channels =
        count_groups(file, "/DataSet/ResolutionLevel 0/TimePoint 0", "Channel ");
    const Shape size = imaris_size(file, level);
    const auto volume = [=](int64_t n) {
        return imaris_volume(file, imaris_channel(level, n / channels, n % channels), size);
    };
    Stack stack = make_stack({times, channels}, {imaris_time(file, times), {.name = "c"}},
                             volume(0).description.info);
    read_imaris_extents(file, stack.info);
    read_imaris_channels(file, stack.info);

    Dataset dataset = stacked(stack, {volume});
    Description& description = dataset.description;
    description.format = "imaris";
    for (size_t n = 0; n < level_count; ++n) {
        Shape& shape = description.levels.emplace_back(imaris_size(file, n));
        shape.insert(shape.begin(), {times, channels});
    }
    for (const std::string& name : h5_children(file)) {
        if (name != "DataSet" && name != "DataSetInfo" && name != "DataSetTimes" &&
            name != "Thumbnail") {
            description.not_covered.push_back("the group /" + name);
        }
    }
    Json settings;
    if (h5_exists(file, "/DataSetInfo")) {
        for (const std::string& name : h5_children(h5_open(file, "/DataSetInfo"))) {
            settings[name] = h5_attributes(h5_open(file, "/DataSetInfo/" + name));
        }
    }
    keep_metadata(description, "attributes", settings);
    return dataset;
}

void take_imaris_inventory(const H5Id& file, Inventory& inventory) {
    const int64_t times = count_groups(file, "/DataSet/ResolutionLevel 0", "TimePoint ");
    const int64_t channels =
        count_groups(file, "/DataSet/ResolutionLevel 0/TimePoint 0", "Channel ");
    std::set<std::string> parts{"/", "/Thumbnail", "/Thumbnail/Data"};
    for (int64_t level = count_groups(file, "/DataSet", "ResolutionLevel "); level-- > 0;) {
        for (int64_t n = 0; n < times * channels; ++n) {
            for (const char* name : {"", "/Data", "/Histogram", "/Histogram1024"}) {
                parts.insert(imaris_channel(level, n / channels, n % channels) + name);
            }
        }
    }
    const auto part_of = [&](const std::string& path) {
        if (parts.contains(path)) {
            return Part::image;
        }
        return path.starts_with("/DataSetInfo") || path.starts_with("/DataSetTimes")
                   ? Part::note
                   : Part::unknown;
    };
    const auto is_structure = [](const std::string& name) {
        return name.starts_with("ImageSize") || name.starts_with("ImageBlockSize") ||
               name.starts_with("Histogram") || name.starts_with("Imaris") ||
               name.ends_with("DirectoryName") || name == "NumberOfDataSets";
    };
    take_hdf5_inventory(file, {.part_of = part_of, .is_structure = is_structure}, inventory);
}

} // namespace dicer::hdf5
