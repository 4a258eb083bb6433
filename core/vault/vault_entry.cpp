#include "core/vault/vault_entry.h"

#include "core/vault/flat_object.h"

#include <algorithm>
#include <array>
#include <filesystem>
#include <ratio>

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
std::string inner_path(const FlatObject& entry, std::string_view key) {
    if (!entry.has(key)) {
        return "";
    }
    std::string path = percent_decoded(entry.text(key));
    for (size_t start = 0; start <= path.size();) {
        const size_t end = std::min(path.find('/', start), path.size());
        const std::string_view part = std::string_view(path).substr(start, end - start);
        if (part.empty() || part == "." || part == "..") {
            damaged("the {} '{}' does not stay within its folder", key, path);
        }
        start = end + 1;
    }
    return path;
}

std::string hash_in(const FlatObject& entry, std::string_view key) {
    std::string hash = entry.text(key);
    // Counting has no branch to guess wrong.
    const auto digits = std::ranges::count_if(hash, [](char c) { return c >= '0' && c <= '9'; }) +
                        std::ranges::count_if(hash, [](char c) { return c >= 'a' && c <= 'f'; });
    if (hash.size() != hash_digits || digits != std::ssize(hash)) {
        damaged("the {} '{}' is not 64 hex digits", key, hash);
    }
    return hash;
}

ImageSummary summary_from(const FlatObject& json, int64_t own_size) {
    const bool is_series = json.has("series");
    return {.source = inner_path(json, is_series ? "series" : "source"),
            .is_series = is_series,
            .shape = json.numbers("shape"),
            .axes = json.text("axes"),
            .type = json.text("dtype"),
            .arrays = json.count("arrays", 0, 1),
            .wells = json.count("wells", 0, 0),
            .source_files = json.count("source_files", 0, 1),
            .source_bytes = json.count("source_size", 0, own_size),
            .thumbnail = inner_path(json, "thumbnail"),
            .inline_thumbnail = json.text("thumbnail_jpeg")};
}

Listed listed_in(const FlatObject& json) {
    const auto* kind = std::ranges::find(entry_kinds, json.text("kind"));
    Listed listed{.kind = static_cast<Listed::Kind>(kind - entry_kinds.begin()),
                  .name = inner_path(json, "path")};
    if (kind == entry_kinds.end() || listed.name.empty()) {
        damaged("it has no path, or is no file, folder or link");
    }
    if (listed.kind == Listed::Kind::file) {
        listed.size = json.count("size", 0);
    } else if (listed.kind == Listed::Kind::link) {
        listed.target = percent_decoded(json.text("target"));
    }
    if (json.has("modified")) {
        const Shape time = json.numbers("modified");
        if (time.size() != 2 || time[1] < 0 || time[1] >= std::nano::den) {
            damaged("[{}] is no time", to_text(time));
        }
        listed.modified = {.seconds = time[0], .nanoseconds = time[1]};
    }
    if (json.has("mode")) {
        listed.mode = json.count("mode", 0) & static_cast<int64_t>(std::filesystem::perms::all);
    }
    return listed;
}

VaultEntry entry_from(const FlatObject& json) {
    VaultEntry entry{.listed = listed_in(json),
                     .version = json.count("version", 1),
                     .stored = inner_path(json, "stored"),
                     .format = json.text("format"),
                     .notice = json.text("notice"),
                     .is_dropped = json.is_true("dropped")};
    if (entry.stored.empty() != (entry.listed.kind == Listed::Kind::link)) {
        damaged("a file or a folder has a place in the vault, and a link has none");
    }
    if (entry.is_file()) {
        entry.sha256 = hash_in(json, "sha256");
        entry.stamp = json.text("stamp");
        entry.member = inner_path(json, "member");
        entry.is_restorable = !json.is_false("restorable");
    }
    if (entry.is_converted() && json.has("stored_hash")) {
        entry.digest = {.hash = hash_in(json, "stored_hash"),
                        .files = json.count("stored_files", 1),
                        .bytes = json.count("stored_size", 0)};
    }
    if (entry.digest || (entry.is_folder() && json.has("shape"))) {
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
    if (entry.is_dropped) {
        line.add("dropped", true);
    }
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
    return concerning("an entry", [&] { return entry_from(FlatObject(text)); });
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
