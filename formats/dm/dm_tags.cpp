#include "formats/dm/dm_tags.h"

#include "core/array/value.h"
#include "core/dataset/header_fields.h"
#include "core/dataset/metadata_tree.h"
#include "core/dataset/utf16.h"

#include <algorithm>
#include <array>
#include <span>
#include <string>
#include <utility>

namespace dicer::dm {
namespace {

constexpr uint8_t group_entry = 20;
constexpr uint8_t value_entry = 21;
constexpr int64_t most_tag_values = int64_t{1} << 20;
constexpr int64_t most_type_words = 1024;
constexpr int64_t most_listed_elements = 64;
constexpr int64_t most_kept_bytes = 4 * MiB; // of all arrays, text and names

enum TypeWord {
    int16_word = 2,
    int32_word,
    uint16_word,
    uint32_word,
    float32_word,
    float64_word,
    bool_word,
    int8_word,
    uint8_word,
    int64_word,
    uint64_word,
    struct_word = 15,
    string_word = 18,
    array_word = 20,
};

using TypeWords = std::span<const int64_t>;

bool is_number_word(int64_t word) { return word >= int16_word && word <= uint64_word; }

int64_t number_bytes(int64_t word) {
    constexpr std::array sizes{2, 4, 2, 4, 4, 8, 1, 1, 1, 8, 8};
    if (!is_number_word(word)) {
        damaged("a tag has the unknown type {}", word);
    }
    return sizes.at(word - int16_word);
}

int64_t take_type_word(TypeWords& words) {
    if (words.empty()) {
        damaged("the type of a tag is incomplete");
    }
    const int64_t word = words.front();
    words = words.subspan(1);
    return word;
}

// The types of its fields. The lengths of its name and of theirs are always 0.
Shape take_struct_fields(TypeWords& words) {
    take_type_word(words);
    Shape fields;
    for (const int64_t count = take_type_word(words); std::ssize(fields) < count;) {
        take_type_word(words);
        fields.push_back(take_type_word(words));
    }
    return fields;
}

// The size of a value of the type that `words` begin with.
int64_t take_type(TypeWords& words) {
    const int64_t kind = take_type_word(words);
    int64_t bytes = 0;
    if (kind == struct_word) {
        for (const int64_t field : take_struct_fields(words)) {
            bytes += number_bytes(field);
        }
    } else if (kind == string_word) {
        bytes = take_type_word(words);
    } else if (kind == array_word) {
        const int64_t element_bytes = take_type(words);
        bytes = checked_product(element_bytes, take_type_word(words));
    } else {
        bytes = number_bytes(kind);
    }
    return bytes;
}

Json number_value(int64_t word, const HeaderFields& fields, size_t at) {
    switch (word) {
    case int16_word:
        return fields.number<int16_t>(at);
    case int32_word:
        return fields.number<int32_t>(at);
    case uint16_word:
        return fields.number<uint16_t>(at);
    case uint32_word:
        return fields.number<uint32_t>(at);
    case float32_word:
        return real_json(fields.number<float>(at));
    case float64_word:
        return real_json(fields.number<double>(at));
    case int8_word:
        return fields.number<int8_t>(at);
    case int64_word:
        return fields.number<int64_t>(at);
    case uint64_word:
        return fields.number<uint64_t>(at);
    default:
        return fields.number<uint8_t>(at);
    }
}

Json number_list(const Shape& types, const HeaderFields& fields) {
    Json list = Json::array();
    size_t at = 0;
    for (const int64_t word : types) {
        list.push_back(number_value(word, fields, at));
        at += number_bytes(word);
    }
    return list;
}

// Text has the same type as a list of 16-bit numbers.
std::optional<std::string> as_text(const HeaderFields& fields) {
    for (size_t at = 0; at < fields.bytes.size(); at += 2) {
        const auto unit = fields.number<uint16_t>(at);
        if (unit < ' ' && unit != '\t' && unit != '\n' && unit != '\r') {
            return std::nullopt;
        }
    }
    std::string text = utf8_from_utf16(fields.bytes, fields.big_endian);
    return text.find("\uFFFD") == std::string::npos ? std::optional(std::move(text)) : std::nullopt;
}

Json tag_value(const Shape& type, const HeaderFields& fields) {
    if (is_number_word(type[0])) {
        return number_value(type[0], fields, 0);
    }
    if (type[0] == struct_word) {
        TypeWords words = TypeWords(type).subspan(1);
        return number_list(take_struct_fields(words), fields);
    }
    if (type[0] == string_word) {
        return utf8_or_latin1(fields.bytes);
    }
    if (const auto text = type[1] == uint16_word ? as_text(fields) : std::nullopt) {
        return *text;
    }
    if (is_number_word(type[1]) && type[2] <= most_listed_elements) {
        return number_list(Shape(type[2], type[1]), fields);
    }
    return {{"type", type}, {"hex", hex_text(bytes_of(fields.bytes))}};
}

class TagReader {
public:
    explicit TagReader(const File& file) : file_(file), file_bytes_(file.size()) {}

    TagTree read() {
        tree_.version = take_number<uint32_t>();
        take_word(); // a length, on whose meaning writers differ
        tree_.big_endian = take_number<uint32_t>() == 0;
        tree_.root = take_group("", 0);
        tree_.end = position_;
        constexpr int64_t bytes_per_value = 128;
        tree_.held_bytes = values_ * bytes_per_value + 2 * kept_bytes_;
        return std::move(tree_);
    }

private:
    void require_bytes(int64_t count) const {
        if (count > file_bytes_ - position_) {
            damaged("it is cut short or damaged: it has {} bytes, and a tag needs {} at offset {}",
                    file_bytes_, count, position_);
        }
    }

    // Valid until the next call.
    std::string_view take_bytes(int64_t count) {
        constexpr int64_t window_bytes = 64 * KiB;
        require_bytes(count);
        if (position_ + count > window_start_ + std::ssize(window_)) {
            window_start_ = position_;
            window_ = bytes_in(file_, {position_, std::min(std::max(count, window_bytes),
                                                           file_bytes_ - position_)});
        }
        position_ += count;
        return std::string_view(window_).substr(position_ - count - window_start_, count);
    }

    template <class T> T take_number() {
        return HeaderFields{.bytes = take_bytes(sizeof(T)), .big_endian = true}.number<T>(0);
    }

    int64_t take_word() {
        const uint64_t word =
            tree_.version == 3 ? take_number<uint32_t>() : take_number<uint64_t>();
        if (word > uint64_t{max_array_bytes}) {
            damaged("the number before offset {} is too large", position_);
        }
        return static_cast<int64_t>(word);
    }

    void count_values(size_t count) {
        values_ += static_cast<int64_t>(count);
        if (values_ > most_tag_values || kept_bytes_ > max_metadata_bytes) {
            fail("its tags are past the limit of {} values or {}", most_tag_values,
                 size_text(max_metadata_bytes));
        }
    }

    Json take_group(const std::string& own_name, int depth) {
        check_tree_depth(depth);
        take_bytes(2); // whether it is sorted, and whether it is open
        NamedValues items;
        for (const int64_t count = take_word(); std::ssize(items) < count;) {
            const auto kind = take_number<uint8_t>();
            if (kind != group_entry && kind != value_entry) {
                damaged("there is no tag at offset {}", position_ - 1);
            }
            // Names are UTF-8 in newer files, and Latin-1 in older ones.
            const std::string name = utf8_or_latin1(take_bytes(take_number<uint16_t>()));
            kept_bytes_ += std::ssize(name);
            count_values(1);
            if (tree_.version > 3) {
                take_word(); // the size of the entry
            }
            items.emplace_back(name, kind == group_entry
                                         ? take_group(name, depth + 1)
                                         : take_value(own_name == "ImageData" && name == "Data"));
        }
        return tree_json(std::move(items));
    }

    Json take_value(bool is_pixels) {
        const bool has_mark = take_bytes(4) == "%%%%";
        const int64_t word_count = take_word();
        if (!has_mark || word_count > most_type_words) {
            damaged("the tag before offset {} is damaged", position_);
        }
        Shape type(word_count);
        std::ranges::generate(type, [&] { return take_word(); });
        TypeWords words = type;
        const int64_t bytes = take_type(words);
        require_bytes(bytes);
        if (is_pixels || (bytes > KiB && kept_bytes_ + bytes > most_kept_bytes)) {
            tree_.left_out.push_back({position_, bytes});
            position_ += bytes;
            return {{"type", type}, {"offset", position_ - bytes}, {"bytes", bytes}};
        }
        Json value = tag_value(type, {.bytes = take_bytes(bytes), .big_endian = tree_.big_endian});
        kept_bytes_ += bytes;
        count_values(value.is_array() ? value.size() : 0);
        return value;
    }

    const File& file_;
    int64_t file_bytes_;
    int64_t position_ = 0;
    int64_t window_start_ = 0;
    std::string window_;
    int64_t values_ = 0;
    int64_t kept_bytes_ = 0;
    TagTree tree_;
};

} // namespace

bool is_dm_header(std::string_view head) {
    const HeaderFields fields{.bytes = head, .big_endian = true};
    const uint32_t version = head.size() < sizeof(uint32_t) ? 0 : fields.number<uint32_t>(0);
    const size_t word = version == 3 ? sizeof(uint32_t) : sizeof(uint64_t);
    const size_t root = 2 * sizeof(uint32_t) + word;
    const size_t first_entry = root + 2 + word;
    if ((version != 3 && version != 4) || head.size() <= first_entry) {
        return false;
    }
    const auto kind = fields.number<uint8_t>(first_entry);
    return fields.number<uint32_t>(root - sizeof(uint32_t)) <= 1 &&
           fields.number<uint8_t>(root) <= 1 && fields.number<uint8_t>(root + 1) <= 1 &&
           (kind == group_entry || kind == value_entry);
}

TagTree read_tag_tree(const File& file) { return TagReader(file).read(); }

std::optional<ByteRange> left_out_range(const TagTree& tree, const Json& tag) {
    const Json& offset = member(tag, "offset");
    if (!offset.is_number_integer()) {
        return std::nullopt;
    }
    const auto found =
        std::ranges::lower_bound(tree.left_out, offset.get<int64_t>(), {}, &ByteRange::offset);
    return found != tree.left_out.end() && found->offset == offset ? std::optional(*found)
                                                                   : std::nullopt;
}

} // namespace dicer::dm
