#include "core/dataset/indices/index_file.h"

#include "core/array/indexing.h"
#include "core/array/text.h"
#include "core/dataset/indices/index_text.h"
#include "core/dataset/opening.h"
#include "core/verify/plain_cast.h"

#include <algorithm>

namespace dicer {
namespace {

struct ListedIndices {
    std::string name;
    std::vector<int64_t> indices;
    std::vector<int64_t> lines; // empty for an array
};

std::string place_in(const IndexList& list, size_t n) {
    return list.lines.empty() ? fmt::format("element {}", n)
                              : fmt::format("line {}", list.lines[n]);
}

void check_fits(int64_t count, const std::string& name, const Resources& resources) {
    if (count > (resources.memory - process_bytes) / bytes_per_index) {
        fail("{} has {} indices or more, which take {} bytes each; they do not fit in --memory {}",
             name, count, bytes_per_index, size_text(resources.memory));
    }
}

ListedIndices read_array(const std::string& name, const PlainArray& array,
                         const Resources& resources) {
    const ArrayInfo& info = array.info;
    const int64_t count = element_count(info.shape);
    if ((!is_integer(info.type) && count > 0) ||
        std::ssize(info.shape) - std::ranges::count(info.shape, 1) > 1) {
        fail("{} is {} of {}; indices are a 1-D array of integers", name, to_text(info.shape),
             type_name(info.type));
    }
    check_fits(count, name, resources);
    ListedIndices listed{name, std::vector<int64_t>(static_cast<size_t>(count))};
    const Bytes wide = std::as_writable_bytes(std::span(listed.indices));
    if (count > 0 &&
        info.type.bytes == 8) { // an unsigned value past 2^63 turns negative, and is refused
        array.open()(whole(info.shape), wide);
    } else if (count > 0) {
        std::vector<std::byte> stored(static_cast<size_t>(info.bytes()));
        array.open()(whole(info.shape), stored);
        plain_cast(info.type, stored, {Kind::signed_integer, 8}, wide, true);
    }
    return listed;
}

ListedIndices read_text(const std::string& name, const Resources& resources,
                        std::vector<std::string>& notices) {
    const File file = name == "-" ? File::standard_input() : File::open(name);
    ListedIndices listed{file.name()};
    const auto titles = scan_index_text(file, [&](int64_t index, int64_t line) {
        listed.indices.push_back(index);
        listed.lines.push_back(line);
        check_fits(std::ssize(listed.indices), listed.name, resources);
    });
    if (listed.indices.empty() && titles.size() > 1) {
        fail("{} holds no indices: it begins '{}'", listed.name, titles[0].substr(0, 60));
    }
    if (listed.indices.empty()) {
        notices.push_back(listed.name + " holds no indices");
    }
    if (!titles.empty()) {
        notices.push_back(fmt::format("{}: taking '{}' as a title", listed.name,
                                      join(titles, " / ").substr(0, 60)));
    }
    return listed;
}

} // namespace

IndexList read_indices(const std::string& name, int64_t base, const Context& context) {
    const bool is_text =
        name == "-" || std::filesystem::is_fifo(name) ||
        (std::filesystem::is_regular_file(name) && !is_known_format(*context.formats, name));
    IndexList list{.base = base};
    ListedIndices listed =
        is_text ? read_text(name, context.resources, list.notices)
                : read_array(name, open_extra(name, context).plain(), context.resources);
    for (int64_t& index : listed.indices) {
        index = std::max(index, INT64_MIN + base) - base;
    }
    listed.indices.shrink_to_fit();
    list.name = listed.name;
    list.indices = std::make_shared<const std::vector<int64_t>>(std::move(listed.indices));
    list.lines = std::move(listed.lines);
    return list;
}

void require_within(const IndexList& list, int64_t extent) {
    for (size_t n = 0; n < list.indices->size(); ++n) {
        if (const int64_t index = (*list.indices)[n]; index < 0 || index >= extent) {
            fail("{}, {}: index {} is out of range; the field's {} entries are {} to {}{}",
                 list.name, place_in(list, n), index + list.base, extent, list.base,
                 extent + list.base - 1,
                 index + list.base == extent ? " (--base 1 counts from 1)" : "");
        }
    }
}

void require_distinct(const IndexList& list) {
    const std::vector<int64_t>& indices = *list.indices;
    std::vector<int64_t> sorted = indices;
    std::ranges::sort(sorted);
    if (const auto twin = std::ranges::adjacent_find(sorted); twin != sorted.end()) {
        const auto first = std::ranges::find(indices, *twin);
        const auto second = std::find(first + 1, indices.end(), *twin);
        fail("{}, {}: index {} repeats that of {}, and a scatter cannot write an entry twice",
             list.name, place_in(list, second - indices.begin()), *twin + list.base,
             place_in(list, first - indices.begin()));
    }
}

} // namespace dicer
