#include "formats/dicom/data_set.h"

#include "core/array/text.h"
#include "core/codec/gzip_file.h"
#include "core/dataset/header_fields.h"
#include "core/store/files.h"

#include <algorithm>
#include <array>
#include <functional>

namespace dicer::dicom {
namespace {

constexpr int64_t preamble_bytes = 128;
constexpr int64_t undefined_length = 0xFFFFFFFF;
constexpr int max_nesting = 32;
// A longer element is no tag, but data in its own right.
constexpr int64_t max_value_bytes = MiB;

constexpr uint32_t directory_records = 0x00041220;
constexpr uint32_t shared_groups = 0x52009229;
constexpr uint32_t per_frame_groups = 0x52009230;
constexpr uint32_t float_pixels = 0x7FE00008;
constexpr uint32_t double_pixels = 0x7FE00009;
constexpr uint32_t integer_pixels = 0x7FE00010;
constexpr uint32_t item_tag = 0xFFFEE000;
constexpr uint32_t item_end = 0xFFFEE00D;
constexpr uint32_t sequence_end = 0xFFFEE0DD;

static_assert(std::ranges::is_sorted(known_tags, {}, &KnownTag::number));

struct Encoding {
    bool is_explicit = true;
    bool big_endian = false;
};

struct Element {
    uint32_t tag = 0;
    std::string vr; // empty if it is implicit or unknown
    Encoding inner; // of its value
    int64_t start = 0;
    int64_t length = 0;

    bool is_delimited() const { return length == undefined_length; }
    int64_t end() const { return start + length; }
};

bool is_vr(std::string_view letters) {
    return std::ranges::all_of(letters, [](char c) { return c >= 'A' && c <= 'Z'; });
}

// `header` has up to 12 bytes from `offset` on. Empty if they are too few.
std::optional<Element> parse_element(std::string_view header, int64_t offset, Encoding encoding) {
    constexpr std::array<std::string_view, 13> long_vrs{"OB", "OD", "OF", "OL", "OV", "OW", "SQ",
                                                        "SV", "UC", "UN", "UR", "UT", "UV"};
    if (header.size() < 8) {
        return std::nullopt;
    }
    const HeaderFields fields{header, encoding.big_endian};
    Element element{.tag = uint32_t{fields.number<uint16_t>(0)} << 16 | fields.number<uint16_t>(2),
                    .inner = encoding,
                    .start = offset + 8,
                    .length = fields.number<uint32_t>(4)};
    // Some writers leave the items of a sequence implicit in an explicit file.
    if (!encoding.is_explicit || element.tag >> 16 == item_tag >> 16 ||
        !is_vr(header.substr(4, 2))) {
        element.inner.is_explicit = encoding.is_explicit && element.tag >> 16 == item_tag >> 16;
        return element;
    }
    element.vr = header.substr(4, 2);
    element.length = fields.number<uint16_t>(6);
    if (std::ranges::count(long_vrs, element.vr) > 0) {
        if (header.size() < 12) {
            return std::nullopt;
        }
        element.start += 4;
        element.length = fields.number<uint32_t>(8);
    }
    if (element.vr == "UN") {
        element.vr.clear();
        element.inner = {.is_explicit = false};
    }
    return element;
}

// A file's own first element is better evidence than its transfer syntax, which may be absent.
Encoding encoding_of(std::string_view first) {
    const bool is_explicit = first.size() >= 6 && is_vr(first.substr(4, 2));
    return {.is_explicit = is_explicit,
            .big_endian = is_explicit && first[0] == 0 && first[1] != 0};
}

template <class T> std::string binary_as_text(const HeaderFields& fields) {
    std::string text;
    for (size_t at = 0; at + sizeof(T) <= fields.bytes.size(); at += sizeof(T)) {
        text += fmt::format("{}{}", at == 0 ? "" : "\\", fields.number<T>(at));
    }
    return text;
}

std::string value_as_text(const HeaderFields& fields, std::string_view vr) {
    using Convert = std::string (*)(const HeaderFields&);
    constexpr std::array<std::pair<std::string_view, Convert>, 7> binary{{
        {"US", binary_as_text<uint16_t>},
        {"OW", binary_as_text<uint16_t>},
        {"SS", binary_as_text<int16_t>},
        {"UL", binary_as_text<uint32_t>},
        {"SL", binary_as_text<int32_t>},
        {"FL", binary_as_text<float>},
        {"FD", binary_as_text<double>},
    }};
    for (const auto& [name, convert] : binary) {
        if (name == vr) {
            return convert(fields);
        }
    }
    return fields.text(0, fields.bytes.size());
}

// Empty for what is only metadata.
std::string_view kind_of_data(uint32_t tag) {
    constexpr uint32_t any_of_repeated_group = 0xFFE1FFFF;
    switch (tag & any_of_repeated_group) {
    case 0x60000010:
    case 0x60003000:
        return "an overlay";
    case 0x50003000:
        return "a curve";
    default:
        break;
    }
    switch (tag) {
    case 0x00281221:
        return "a segmented palette";
    case 0x00283000:
        return "a modality lookup table";
    case 0x00420011:
        return "a document";
    case 0x54000100:
        return "a waveform";
    case 0x56000020:
        return "spectroscopy data";
    default:
        return "";
    }
}

class ElementWalk {
public:
    explicit ElementWalk(DataSet& set)
        : set_(set), file_(set.contents), size_(set.contents->size()) {}

    // Returns where the data set begins.
    int64_t read_file_meta() {
        at_ = has_dicom_mark(bytes_at(0, preamble_bytes + 8)) ? preamble_bytes + 4 : 0;
        while (bytes_at(at_, 2) == std::string_view("\x02\0", 2)) {
            take_value(next_element({}), &set_.attributes, 0);
        }
        return at_;
    }

    void read_elements() {
        const Encoding encoding = encoding_of(bytes_at(at_, 6));
        set_.big_endian = encoding.big_endian;
        Attributes shared;
        while (at_ < size_ && !set_.pixels) {
            take_top_element(next_element(encoding), shared);
        }
        set_.attributes.overlay(shared);
        set_.parsed_bytes = at_;
        if (set_.pixels && !set_.pixels->is_cut) {
            pass_trailing_elements(encoding);
        }
    }

private:
    // Fewer at the end of the file. Valid until the next call.
    std::string_view bytes_at(int64_t offset, int64_t count) {
        constexpr int64_t window_bytes = 4 * KiB;
        offset = std::min(offset, size_);
        count = std::min(count, size_ - offset);
        if (offset < window_start_ || offset + count > window_start_ + std::ssize(window_)) {
            window_ =
                bytes_in(*file_, {offset, std::min(std::max(count, window_bytes), size_ - offset)});
            window_start_ = offset;
        }
        return std::string_view(window_).substr(offset - window_start_, count);
    }

    [[noreturn]] void fail_for_end() const {
        damaged("{} is truncated or damaged: it ends inside an element, before its pixels",
                set_.name);
    }

    Element next_element(Encoding encoding) {
        const std::optional<Element> element = parse_element(bytes_at(at_, 12), at_, encoding);
        if (!element) {
            fail_for_end();
        }
        at_ = element->start;
        return *element;
    }

    void take_top_element(const Element& element, Attributes& shared) {
        if (element.tag == integer_pixels || element.tag == float_pixels ||
            element.tag == double_pixels) {
            take_pixels(element);
        } else if (element.tag == shared_groups) {
            take_items(element, 1, [&] { return &shared; });
        } else if (element.tag == per_frame_groups) {
            take_items(element, 1, [&] {
                if (std::ssize(set_.per_frame) == max_frames) {
                    fail("{} has more frames than the limit of {}", set_.name, max_frames);
                }
                return &set_.per_frame.emplace_back();
            });
        } else {
            set_.is_directory = set_.is_directory || element.tag == directory_records;
            take_value(element, &set_.attributes, 0);
            note_other_data(element);
        }
    }

    void note_other_data(const Element& element) {
        if (const std::string_view kind = kind_of_data(element.tag); !kind.empty()) {
            set_.other_data.emplace(kind);
        } else if (at_ - element.start > max_value_bytes || element.tag == integer_pixels) {
            set_.other_data.insert(fmt::format("{} in the element ({:04X},{:04X})",
                                               size_text(at_ - element.start), element.tag >> 16,
                                               element.tag & 0xFFFF));
        }
    }

    // Moves past the value. With no `into`, or for a tag that is not known, nothing is kept.
    void take_value(const Element& element, Attributes* into, int depth) {
        const auto* known =
            std::ranges::lower_bound(known_tags, element.tag, {}, &KnownTag::number);
        if (known == known_tags.end() || known->number != element.tag) {
            into = nullptr;
        }
        const bool is_known_sequence = into != nullptr && known->vr == "SQ";
        if (element.is_delimited() || is_known_sequence) {
            take_items(element, depth + 1, [&] { return is_known_sequence ? into : nullptr; });
            return;
        }
        if (element.end() > size_) {
            fail_for_end();
        }
        if (into != nullptr && element.length <= max_value_bytes) {
            into->append(
                known - known_tags.begin(),
                value_as_text({bytes_at(element.start, element.length), element.inner.big_endian},
                              element.vr.empty() ? known->vr : element.vr));
        }
        at_ = element.end();
    }

    // `next_into` tells where the values of each item go.
    void take_items(const Element& sequence, int depth,
                    const std::function<Attributes*()>& next_into) {
        if (depth > max_nesting) {
            fail("{} nests its sequences deeper than the limit of {}", set_.name, max_nesting);
        }
        while (sequence.is_delimited() || at_ < sequence.end()) {
            const Element item = next_element(sequence.inner);
            if (item.tag == sequence_end) {
                return;
            }
            if (item.tag != item_tag) {
                damaged("{} is damaged: a sequence has no item at offset {}", set_.name, at_);
            }
            take_item(item, next_into(), depth);
        }
    }

    void take_item(const Element& item, Attributes* into, int depth) {
        if (into == nullptr && !item.is_delimited()) {
            at_ = item.end(); // it may be a fragment of an icon, and hold no elements
        }
        while (item.is_delimited() || at_ < item.end()) {
            const Element element = next_element(item.inner);
            if (element.tag == item_end) {
                return;
            }
            take_value(element, into, depth);
        }
        if (at_ > item.end()) {
            damaged("{} is damaged: an element runs past its item, to offset {}", set_.name, at_);
        }
    }

    void take_pixels(const Element& element) {
        PixelData& pixels = set_.pixels.emplace();
        pixels.is_float = element.tag != integer_pixels;
        pixels.is_words = element.vr == "OW" && element.inner.big_endian;
        pixels.is_encapsulated = element.is_delimited();
        if (pixels.is_encapsulated) {
            take_fragments(pixels, element.inner);
            return;
        }
        pixels.is_cut = element.end() > size_;
        at_ = std::min(element.end(), size_);
        pixels.range = {element.start, at_ - element.start};
    }

    void take_fragments(PixelData& pixels, Encoding encoding) {
        pixels.range.offset = at_;
        for (bool is_offset_table = true;; is_offset_table = false) {
            const int64_t start = at_;
            const auto item = parse_element(bytes_at(start, 12), start, encoding);
            if (item && item->tag == sequence_end) {
                at_ = item->start;
                return;
            }
            if (!item || item->tag != item_tag || item->end() > size_) {
                pixels.is_cut = true;
                pixels.ends_with_picture =
                    bytes_at(start - 3, 3).find("\xFF\xD9") != std::string_view::npos;
                return;
            }
            at_ = item->end();
            if (is_offset_table) {
                pixels.range.offset = at_;
                continue;
            }
            if (std::ssize(pixels.fragments) == 4 * max_frames) {
                fail("{} has more fragments than the limit of {}", set_.name, 4 * max_frames);
            }
            const std::string_view head = bytes_at(item->start, std::min<int64_t>(item->length, 8));
            const bool has_mark = head.starts_with("\xFF\xD8\xFF") ||
                                  head.starts_with("\xFF\x4F\xFF\x51") ||
                                  head == std::string_view("\0\0\0\x0CjP  ", 8);
            pixels.fragments.push_back({.item = {start, at_ - start}, .starts_picture = has_mark});
            pixels.range.size = at_ - pixels.range.offset;
        }
    }

    // Padding, signatures and private tags. What is no such element is left to the inventory.
    void pass_trailing_elements(Encoding encoding) {
        try {
            while (at_ < size_) {
                const Element element = next_element(encoding);
                if (element.tag < integer_pixels || (encoding.is_explicit && element.vr.empty() &&
                                                     element.start - set_.parsed_bytes == 8)) {
                    return;
                }
                take_value(element, nullptr, 0);
                note_other_data(element);
                set_.parsed_bytes = at_;
            }
        } catch (const Damage&) {
            return;
        }
    }

    DataSet& set_;
    std::shared_ptr<const File> file_;
    int64_t size_;
    int64_t at_ = 0;
    std::string window_;
    int64_t window_start_ = 0;
};

struct InflatedDataSet {
    std::shared_ptr<const File> file;
    int64_t unused_bytes = 0;
};

InflatedDataSet inflated(const File& file, int64_t start, const Path& spill_folder) {
    const File stream = File::remote(file.name(), range_of(file, start, file.size() - start));
    File copy = File::temporary(spill_folder);
    copy.set_name(file.name());
    const int64_t used = inflate_file(stream, Deflated::bare, [&](ConstBytes bytes) {
        copy.write(bytes);
        return true;
    });
    return {.file = std::make_shared<const File>(std::move(copy)),
            .unused_bytes = stream.size() - used};
}

} // namespace

int64_t DataSet::held_bytes() const {
    auto bytes = static_cast<int64_t>(sizeof(DataSet) + name.size()) + attributes.held_bytes();
    for (const Attributes& frame : per_frame) {
        bytes += frame.held_bytes();
    }
    return bytes + (pixels ? std::ssize(pixels->fragments) * int64_t{sizeof(Fragment)} : 0);
}

bool has_dicom_mark(std::string_view head) {
    // Four letters alone could be pixels, so the low number of a group must follow.
    return head.size() >= preamble_bytes + 6 && head.substr(preamble_bytes, 4) == "DICM" &&
           head[preamble_bytes + 4] * head[preamble_bytes + 5] == 0;
}

bool starts_with_elements(std::string_view head) {
    constexpr int enough = 4;
    const Encoding encoding = encoding_of(head);
    uint32_t last = 0;
    int64_t at = 0;
    for (int n = 0; n < enough; ++n) {
        const auto element = parse_element(head.substr(at), at, encoding);
        const uint32_t group = element ? element->tag >> 16 : 0;
        if (!element || element->tag <= last || element->end() > std::ssize(head) ||
            (n == 0 ? group != 2 && group != 8 : group > 0x28)) {
            return false;
        }
        last = element->tag;
        at = element->end();
    }
    return true;
}

DataSet read_data_set(File file, const Path& spill_folder) {
    DataSet set{.name = file.name(), .contents = std::make_shared<const File>(std::move(file))};
    ElementWalk walk(set);
    const int64_t start = walk.read_file_meta();
    if (set.attributes.text("TransferSyntaxUID") != "1.2.840.10008.1.2.1.99") {
        walk.read_elements();
        return set;
    }
    const InflatedDataSet copy = inflated(*set.contents, start, spill_folder);
    constexpr int64_t most_trailer_bytes = 9; // some writers add gzip's, and then pad
    if (copy.unused_bytes > most_trailer_bytes) {
        set.other_data.insert(fmt::format("{} bytes after the deflated data", copy.unused_bytes));
    }
    set.contents = copy.file;
    set.deflated_from = start;
    ElementWalk(set).read_elements();
    return set;
}

std::shared_ptr<const File> contents_of(const DataSet& set, const Path& spill_folder) {
    if (set.contents) {
        return set.contents;
    }
    File file = open_input_file(set.name);
    if (set.deflated_from) {
        return inflated(file, *set.deflated_from, spill_folder).file;
    }
    return std::make_shared<const File>(std::move(file));
}

} // namespace dicer::dicom
