#include "formats/nd2/nd2_records.h"

#include "core/array/value.h"
#include "core/codec/decode.h"
#include "core/dataset/header_fields.h"
#include "core/dataset/utf16.h"

#include <pugixml.hpp>

#include <algorithm>
#include <iterator>
#include <string>
#include <utility>

namespace dicer::nd2 {
namespace {

enum RecordType : uint8_t {
    bool_record = 1,
    int32_record,
    uint32_record,
    int64_record,
    uint64_record,
    double_record,
    pointer_record,
    text_record,
    bytes_record,
    level_record = 11,
    deflated_record = 76,
};

std::string_view take_bytes(std::string_view& rest, uint64_t count) {
    if (count > rest.size()) {
        damaged("a record ends too soon");
    }
    const std::string_view taken = rest.substr(0, count);
    rest.remove_prefix(count);
    return taken;
}

template <class T> T take_number(std::string_view& rest) {
    return HeaderFields{take_bytes(rest, sizeof(T))}.number<T>(0);
}

std::string take_text(std::string_view& rest) {
    const std::string_view start = rest;
    size_t size = 0;
    while (take_number<uint16_t>(rest) != 0) {
        size += 2;
    }
    return utf8_from_utf16(start.substr(0, size));
}

class BinaryRecords {
public:
    // Reads `count` records from the start of `rest`.
    NamedValues take(std::string_view& rest, uint32_t count, int depth) {
        check_tree_depth(depth);
        NamedValues items;
        for (uint32_t n = 0; n < count && !rest.empty(); ++n) {
            const size_t size_at_start = rest.size();
            const auto type = take_number<uint8_t>(rest);
            const uint64_t name_units = take_number<uint8_t>(rest);
            if (type == deflated_record) {
                const std::string plain = inflated(std::exchange(rest, {}));
                std::string_view inner = plain;
                std::ranges::move(take(inner, count - n, depth + 1), std::back_inserter(items));
                break;
            }
            std::string name = utf8_from_utf16(take_bytes(rest, 2 * name_units));
            items.emplace_back(std::move(name),
                               type == level_record
                                   ? take_level(rest, size_at_start - rest.size(), depth)
                                   : take_value(rest, type));
        }
        return items;
    }

private:
    static Json take_value(std::string_view& rest, uint8_t type) {
        switch (type) {
        case bool_record:
            return take_number<uint8_t>(rest) != 0;
        case int32_record:
            return take_number<int32_t>(rest);
        case uint32_record:
            return take_number<uint32_t>(rest);
        case int64_record:
            return take_number<int64_t>(rest);
        case uint64_record:
        case pointer_record:
            return take_number<uint64_t>(rest);
        case double_record:
            return real_json(take_number<double>(rest));
        case text_record:
            return take_text(rest);
        case bytes_record:
            return bytes_json(take_bytes(rest, take_number<uint64_t>(rest)));
        default:
            damaged("a record has the unknown type {}", type);
        }
    }

    // Its length counts from the start of the record. The offsets of its items follow them.
    Json take_level(std::string_view& rest, size_t bytes_taken, int depth) {
        const auto count = take_number<uint32_t>(rest);
        const auto length = take_number<uint64_t>(rest);
        std::string_view inner =
            take_bytes(rest, length - bytes_taken - sizeof(count) - sizeof(length));
        rest.remove_prefix(std::min(rest.size(), count * sizeof(uint64_t)));
        return tree_json(take(inner, count, depth + 1));
    }

    std::string inflated(std::string_view stored) {
        constexpr size_t spare_bytes = 10;
        take_bytes(stored, spare_bytes);
        Buffer buffer;
        const Bytes room = buffer.reserve(max_record_bytes).first(room_left_);
        const size_t size = Decompressor().decompress(Filter::zlib, bytes_of(stored), room);
        room_left_ -= size;
        return {reinterpret_cast<const char*>(room.data()), size};
    }

    size_t room_left_ = max_record_bytes;
};

Json xml_value(const pugi::xml_node& node, int depth) {
    check_tree_depth(depth);
    if (const pugi::xml_attribute value = node.attribute("value"); !value.empty()) {
        const std::string_view type = node.attribute("runtype").value();
        if (type == "bool") {
            return value.as_bool();
        }
        if (const auto whole = to_number<int64_t>(value.value());
            whole && type.starts_with("lx_")) {
            return *whole;
        }
        if (const auto real = to_number<double>(value.value());
            real && (type == "double" || type == "float")) {
            return real_json(*real);
        }
        return valid_utf8(value.value());
    }
    NamedValues items;
    for (const pugi::xml_node& child : node.children()) {
        const std::string name = valid_utf8(child.name());
        items.emplace_back(name == "no_name" ? "" : name, xml_value(child, depth + 1));
    }
    return tree_json(std::move(items));
}

} // namespace

Json bytes_json(std::string_view bytes) { return {{"hex", hex_text(bytes_of(bytes))}}; }

Json decode_record(std::string_view bytes) {
    if (bytes.starts_with('<')) {
        pugi::xml_document document;
        if (const auto result = document.load_buffer(bytes.data(), bytes.size());
            result.status != pugi::status_ok) {
            damaged("its XML is damaged: {}", result.description());
        }
        return xml_value(document.document_element(), 0);
    }
    NamedValues items = BinaryRecords().take(bytes, 1, 0);
    if (bytes.find_first_not_of('\0') != std::string_view::npos) {
        items.emplace_back("rest", hex_text(bytes_of(bytes)));
    }
    return tree_json(std::move(items));
}

const Json& unwrapped(const Json& record) {
    const bool is_wrapper = record.is_array() ? record.size() == 1
                                              : record.is_object() && !record.empty() &&
                                                    record.begin().key().starts_with("SLx");
    return is_wrapper ? unwrapped(record.front()) : record;
}

std::vector<bool> ticks_of(const Json& list, size_t count) {
    std::vector<bool> ticks;
    if (list.contains("hex")) {
        const std::string hex = text_at(list, "hex");
        for (size_t at = 0; at < hex.size(); at += 2) {
            ticks.push_back(hex.substr(at, 2) != "00");
        }
    } else {
        for (const Json* item : tree_items(list)) {
            ticks.push_back(*item != false && *item != 0);
        }
    }
    ticks.resize(count, ticks.empty());
    return ticks;
}

} // namespace dicer::nd2
