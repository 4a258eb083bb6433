#include "core/vault/vault_entry.h"

#include <algorithm>
#include <array>

namespace dicer {
namespace {

constexpr std::array<std::string_view, 3> entry_kinds{"file", "folder", "link"};
constexpr size_t hash_digits = 64;

bool is_plain_ascii(char c) { return c >= ' ' && c <= '~'; }

// A name is any bytes, and JSON holds only Unicode. Most names stay as they are.
std::string manifest_spelling(std::string_view name) {
    const bool is_text = std::ranges::all_of(name, is_plain_ascii) || is_utf8(name);
    std::string text;
    for (const char c : name) {
        if (c == '%' || !(is_text || is_plain_ascii(c))) {
            text += fmt::format("%{:02X}", static_cast<unsigned char>(c));
        } else {
            text += c;
        }
    }
    return text;
}

// Keeps its keys in the order that people read them in.
class EntryLine {
public:
    template <class T> void add(std::string_view key, const T& value) {
        text_ += fmt::format(R"({}"{}":{})", text_.empty() ? '{' : ',', key,
                             Json(value).dump(-1, ' ', false, Json::error_handler_t::replace));
    }
    void add_text(std::string_view key, const std::string& value) {
        if (!value.empty()) {
            add(key, value);
        }
    }
    void add_name(std::string_view key, const std::string& name) {
        add_text(key, manifest_spelling(name));
    }

    std::string finish() const { return text_ + "}"; }

private:
    std::string text_;
};

void add_summary(EntryLine& line, const ImageSummary& image) {
    line.add_name(image.is_series ? "series" : "source", image.source);
    line.add("shape", image.shape);
    line.add("axes", image.axes);
    line.add("dtype", image.type);
    if (image.arrays != 1) {
        line.add("arrays", image.arrays);
    }
    if (image.wells != 0) {
        line.add("wells", image.wells);
    }
    if (image.source_files != 1) {
        line.add("source_files", image.source_files);
        line.add("source_size", image.source_bytes);
    }
    line.add_name("thumbnail", image.thumbnail);
    line.add_text("thumbnail_jpeg", image.inline_thumbnail);
}

// Empty if the key is absent.
std::string inner_path(const Json& entry, const char* key) {
    const Json& value = member(entry, key);
    if (value.is_null()) {
        return "";
    }
    std::string path = percent_decoded(value);
    const std::string enclosed = "/" + path + "/";
    for (const char* step : {"//", "/./", "/../"}) {
        if (enclosed.find(step) != std::string::npos) {
            damaged("the {} '{}' does not stay within its folder", key, path);
        }
    }
    return path;
}

std::string hash_in(const Json& entry, const char* key) {
    std::string hash = entry.at(key);
    if (hash.size() != hash_digits || !std::ranges::all_of(hash, [](char c) {
            return (c >= '0' && c <= '9') || (c >= 'a' && c <= 'f');
        })) {
        damaged("the {} '{}' is not 64 hex digits", key, hash);
    }
    return hash;
}

int64_t count_in(const Json& entry, const char* key, int64_t usual) {
    const Json& value = member(entry, key);
    return value.is_null() ? usual : json_count(value, key, 0);
}

ImageSummary summary_from(const Json& json, int64_t own_size) {
    const bool is_series = json.contains("series");
    return {.source = inner_path(json, is_series ? "series" : "source"),
            .is_series = is_series,
            .shape = json_shape(json.at("shape"), "shape", 0),
            .axes = json.at("axes"),
            .type = json.at("dtype"),
            .arrays = count_in(json, "arrays", 1),
            .wells = count_in(json, "wells", 0),
            .source_files = count_in(json, "source_files", 1),
            .source_bytes = count_in(json, "source_size", own_size),
            .thumbnail = inner_path(json, "thumbnail"),
            .inline_thumbnail = json.value("thumbnail_jpeg", "")};
}

VaultEntry entry_from(const Json& json) {
    const auto* kind = std::ranges::find(entry_kinds, json.at("kind").get<std::string>());
    if (kind == entry_kinds.end()) {
        damaged("{} is no kind of entry", json.at("kind").dump());
    }
    VaultEntry entry{.listed =
                         parse_listed(json, static_cast<Listed::Kind>(kind - entry_kinds.begin()),
                                      inner_path(json, "path")),
                     .version = json_count(json.at("version"), "version", 1),
                     .stored = inner_path(json, "stored"),
                     .format = json.value("format", ""),
                     .notice = json.value("notice", "")};
    if (entry.path().empty() || entry.stored.empty() != (entry.listed.kind == Listed::Kind::link)) {
        damaged("an entry has no path, or no place in the vault");
    }
    if (entry.is_file()) {
        entry.sha256 = hash_in(json, "sha256");
        entry.stamp = json.value("stamp", "");
        entry.member = inner_path(json, "member");
        entry.is_restorable = json.value("restorable", true);
    }
    if (entry.is_converted() && json.contains("stored_hash")) {
        entry.digest = {.hash = hash_in(json, "stored_hash"),
                        .files = json_count(json.at("stored_files"), "stored_files", 1),
                        .bytes = json_count(json.at("stored_size"), "stored_size", 0)};
    }
    if (entry.digest || (entry.is_folder() && json.contains("shape"))) {
        entry.image = summary_from(json, entry.listed.size);
    }
    return entry;
}

} // namespace

std::string vault_entry_text(const VaultEntry& entry) {
    const Listed& listed = entry.listed;
    EntryLine line;
    line.add_name("path", listed.name);
    line.add("kind", entry_kinds.at(static_cast<size_t>(listed.kind)));
    line.add("version", entry.version);
    if (entry.is_file()) {
        line.add("size", listed.size);
    }
    line.add_name("target", listed.target);
    if (listed.modified) {
        line.add("modified", std::array{listed.modified->seconds, listed.modified->nanoseconds});
    }
    if (listed.mode) {
        line.add("mode", *listed.mode);
    }
    line.add_text("sha256", entry.sha256);
    line.add_text("stamp", entry.stamp);
    line.add_name("stored", entry.stored);
    line.add_name("member", entry.member);
    if (!entry.is_restorable) {
        line.add("restorable", false);
    }
    line.add_text("format", entry.format);
    line.add_text("notice", entry.notice);
    if (entry.digest) {
        line.add("stored_hash", entry.digest->hash);
        line.add("stored_files", entry.digest->files);
        line.add("stored_size", entry.digest->bytes);
    }
    if (entry.image) {
        add_summary(line, *entry.image);
    }
    return line.finish();
}

VaultEntry parse_vault_entry(std::string_view text) {
    return reading_json("an entry", [&] { return entry_from(parse_json(text)); });
}

std::string_view folder_part(std::string_view path) {
    const size_t slash = path.rfind('/');
    return path.substr(0, slash == std::string_view::npos ? 0 : slash);
}

std::string_view name_part(std::string_view path) { return path.substr(path.rfind('/') + 1); }

bool is_walked_before(std::string_view folder, std::string_view other) {
    const auto rank = [](char c) { return c == '/' ? 0 : static_cast<unsigned char>(c); };
    return std::ranges::lexicographical_compare(folder, other, {}, rank, rank);
}

bool is_listed_before(std::string_view path, std::string_view other) {
    const std::string_view folder = folder_part(path);
    const std::string_view other_folder = folder_part(other);
    return folder == other_folder ? path < other : is_walked_before(folder, other_folder);
}

std::string sums_line(const VaultEntry& file) {
    std::string name;
    for (const char c : file.path()) {
        if (const size_t special = std::string_view("\\\n\r").find(c);
            special != std::string_view::npos) {
            name += {'\\', "\\nr"[special]};
        } else {
            name += c;
        }
    }
    const bool is_escaped = name.size() != file.path().size();
    const bool means_stdin = name == "-";
    return fmt::format("{}{}  {}{}\n", is_escaped ? "\\" : "", file.sha256, means_stdin ? "./" : "",
                       name);
}

} // namespace dicer
