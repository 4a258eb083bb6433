#include "core/keep/index.h"

#include <algorithm>
#include <array>
#include <charconv>

namespace dicer {
namespace {

constexpr std::array<const char*, 3> kind_keys{"file", "folder", "link"};
constexpr int64_t permission_bits = 0777;
constexpr int64_t nanoseconds_per_second = 1'000'000'000;

// A name is any bytes, and JSON holds only Unicode.
std::string percent_encoded(std::string_view name) {
    std::string text;
    for (const char c : name) {
        if (c < ' ' || c > '~' || c == '%') {
            text += fmt::format("%{:02X}", static_cast<unsigned char>(c));
        } else {
            text += c;
        }
    }
    return text;
}

Json item_json(const Listed& listed) {
    Json json{{kind_keys.at(static_cast<size_t>(listed.kind)), percent_encoded(listed.name)}};
    if (listed.kind == Listed::Kind::file) {
        json["size"] = listed.size;
    } else if (listed.kind == Listed::Kind::link) {
        json["target"] = percent_encoded(listed.target);
    }
    if (listed.modified) {
        json["modified"] = {listed.modified->seconds, listed.modified->nanoseconds};
    }
    if (listed.mode) {
        json["mode"] = *listed.mode & permission_bits;
    }
    return json;
}

Json item_json(const FromRest& part) { return {{"rest", part.size}}; }
Json item_json(const Omitted& part) { return {{"omitted", part.size}}; }

Json item_json(const FromArray& part) {
    return {{"array", part.array},           {"origin", part.box.origin},
            {"shape", part.box.shape},       {"strides", part.strides},
            {"element", part.element_bytes}, {"reverse", part.reversed_bytes}};
}

Json item_json(const FileEnd& end) {
    Json json{{"sha256", end.sha256}};
    if (!end.kept_sha256.empty()) {
        json["kept_sha256"] = end.kept_sha256;
    }
    return json;
}

Listed parse_listed(const Json& json, size_t kind) {
    Listed listed{.kind = static_cast<Listed::Kind>(kind),
                  .name = percent_decoded(json.at(kind_keys.at(kind)))};
    if (listed.kind == Listed::Kind::file) {
        listed.size = json_count(json.at("size"), "size", 0);
    } else if (listed.kind == Listed::Kind::link) {
        listed.target = percent_decoded(json.at("target"));
    }
    if (const Json& time = member(json, "modified"); !time.is_null()) {
        listed.modified = {.nanoseconds = json_count(time.at(1), "modified", 0)};
        if (!time.at(0).is_number_integer() ||
            listed.modified->nanoseconds >= nanoseconds_per_second) {
            damaged("{} is no time", time.dump());
        }
        listed.modified->seconds = time.at(0);
    }
    if (json.contains("mode")) {
        listed.mode = json_count(json.at("mode"), "mode", 0) & permission_bits;
    }
    return listed;
}

FromArray parse_from_array(const Json& json) {
    FromArray part{.array = json.at("array"),
                   .box = Box{json_shape(json.at("origin"), "origin", 0),
                              json_shape(json.at("shape"), "shape", 1)},
                   .strides = json_shape(json.at("strides"), "strides", 0),
                   .element_bytes = json_count(json.at("element"), "element", 1),
                   .reversed_bytes = json_count(json.at("reverse"), "reverse", 1)};
    const size_t rank = part.strides.size();
    if (rank == 0 || rank > max_rank || part.box.origin.size() != rank ||
        part.box.shape.size() != rank || part.element_bytes % part.reversed_bytes != 0 ||
        !part.is_nested()) {
        damaged("its box, strides and element do not fit each other");
    }
    return part;
}

} // namespace

std::string percent_decoded(const std::string& text) {
    std::string name;
    name.reserve(text.size());
    for (size_t at = 0; at < text.size(); ++at) {
        auto code = static_cast<unsigned char>(text[at]);
        if (code == '%') {
            const char* digits = text.data() + at + 1;
            if (at + 2 >= text.size() ||
                std::from_chars(digits, digits + 2, code, 16).ptr != digits + 2) {
                damaged("the name '{}' has a % without two hex digits", text);
            }
            at += 2;
        }
        name += static_cast<char>(code);
    }
    if (name.empty() || name.find('\0') != std::string::npos) {
        damaged("the name '{}' is empty or holds a zero byte", text);
    }
    return name;
}

Json rest_record_json(const RestRecord& record) {
    return {{"version", rest_version},
            {"keep", keep_name(record.keep)},
            {"index_sha256", record.index_sha256},
            {"files_with_omissions", record.files_with_omissions}};
}

RestRecord parse_rest_record(const Json& record) {
    return reading_json("its rest", [&] {
        if (const int64_t version = json_count(record.at("version"), "version", 1);
            version > rest_version) {
            fail("a later release of dicer wrote it (version {}); upgrade to read it", version);
        }
        return RestRecord{.keep = record.at("keep") == "exact" ? Keep::exact : Keep::rest,
                          .index_sha256 = record.at("index_sha256"),
                          .files_with_omissions = json_count(record.at("files_with_omissions"),
                                                             "files_with_omissions", 0)};
    });
}

AxisOrder FromArray::long_axes() const {
    AxisOrder axes = order_of(strides);
    std::erase_if(axes, [&](size_t d) { return box.shape[d] == 1; });
    return axes;
}

int64_t FromArray::size() const {
    int64_t size = element_bytes;
    for (size_t d = 0; d < strides.size(); ++d) {
        size += (box.shape[d] - 1) * strides[d];
    }
    return size;
}

bool FromArray::is_nested() const {
    const AxisOrder axes = long_axes();
    int64_t inner = element_bytes;
    for (auto d = axes.rbegin(); d != axes.rend(); ++d) {
        if (strides[*d] < inner || box.shape[*d] > max_array_bytes / strides[*d]) {
            return false;
        }
        inner += (box.shape[*d] - 1) * strides[*d];
    }
    return true;
}

void FromArray::for_each_run(const std::function<void(int64_t offset, int64_t size)>& visit) const {
    AxisOrder axes = long_axes();
    int64_t run = element_bytes;
    for (; !axes.empty() && strides[axes.back()] == run; axes.pop_back()) {
        run *= box.shape[axes.back()];
    }
    Shape index(axes.size(), 0);
    for (int64_t offset = 0;;) {
        visit(offset, run);
        size_t n = axes.size();
        for (; n > 0 && ++index[n - 1] == box.shape[axes[n - 1]]; --n) {
            offset -= (index[n - 1] - 1) * strides[axes[n - 1]];
            index[n - 1] = 0;
        }
        if (n == 0) {
            return;
        }
        offset += strides[axes[n - 1]];
    }
}

std::string index_line(const IndexItem& item) {
    return std::visit([](const auto& own) { return item_json(own).dump() + "\n"; }, item);
}

IndexItem parse_index_line(std::string_view line) {
    return reading_json("the index of its rest", [&]() -> IndexItem {
        const Json json = parse_json(line);
        for (size_t kind = 0; kind < kind_keys.size(); ++kind) {
            if (json.contains(kind_keys.at(kind))) {
                return parse_listed(json, kind);
            }
        }
        if (json.contains("rest")) {
            return FromRest{json_count(json.at("rest"), "rest", 1)};
        }
        if (json.contains("omitted")) {
            return Omitted{json_count(json.at("omitted"), "omitted", 1)};
        }
        if (json.contains("array")) {
            return parse_from_array(json);
        }
        return FileEnd{json.at("sha256"), json.value("kept_sha256", "")};
    });
}

} // namespace dicer
