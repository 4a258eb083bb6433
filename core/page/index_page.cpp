#include "core/page/index_page.h"

#include "core/array/text.h"
#include "page_template.h"

#include <algorithm>
#include <cctype>
#include <map>
#include <optional>
#include <string_view>

namespace dicer {
namespace {

// The bytes of a name that is not UTF-8 are spelled out, so that two such names look different.
std::string shown_name(const std::string& name) {
    const auto is_ascii = [](unsigned char c) { return c < 0x80; };
    if (std::ranges::all_of(name, is_ascii) || is_utf8(name)) {
        return name;
    }
    std::string text;
    for (const char c : name) {
        text += is_ascii(c) ? std::string(1, c)
                            : fmt::format("\\x{:02x}", static_cast<unsigned char>(c));
    }
    return text;
}

// With its colons encoded, no name can pass for another kind of URL.
std::string relative_url(std::string_view path) {
    std::string url;
    for (const char c : path) {
        const auto code = static_cast<unsigned char>(c);
        if (std::isalnum(code) != 0 || std::string_view("/._-~").find(c) != std::string::npos) {
            url += c;
        } else {
            url += fmt::format("%{:02X}", code);
        }
    }
    return url;
}

const char* row_kind(const VaultEntry& entry) {
    if (entry.is_folder()) {
        return entry.format.empty() ? "folder" : "store";
    }
    if (!entry.is_file()) {
        return "link";
    }
    if (entry.is_copy()) {
        return "copy";
    }
    return entry.image ? "image" : "part";
}

void add_image_to_row(const VaultEntry& entry, const ImageSummary& image, Json& row) {
    row["shape"] = image.shape;
    row["axes"] = image.axes;
    row["dtype"] = image.type;
    if (image.arrays > 1) {
        row["arrays"] = image.arrays;
    }
    if (image.wells > 0) {
        row["wells"] = image.wells;
    }
    if (image.source_files > 1) {
        row["set"] = {image.source_files, image.source_bytes};
    }
    if (!image.thumbnail.empty()) {
        row["picture"] = relative_url(entry.stored + "/" + image.thumbnail);
    } else if (!image.inline_thumbnail.empty()) {
        row["picture"] = "data:image/jpeg;base64," + image.inline_thumbnail;
    }
}

// index_page.js says what the keys mean.
Json version_row(const VaultEntry& entry) {
    Json row{{"kind", row_kind(entry)}};
    const auto add_text = [&](const char* key, const std::string& text) {
        if (!text.empty()) {
            row[key] = text;
        }
    };
    add_text("url", relative_url(entry.stored));
    add_text("target", shown_name(entry.listed.target));
    add_text("format", entry.format);
    add_text("notice", entry.notice);
    if (entry.is_file()) {
        row["size"] = entry.listed.size;
    }
    if (entry.digest) {
        row["stored"] = entry.digest->bytes;
    }
    if (entry.listed.modified) {
        row["time"] = entry.listed.modified->seconds;
    }
    if (!entry.is_restorable) {
        row["lossy"] = true;
    }
    if (entry.image) {
        add_image_to_row(entry, *entry.image, row);
    }
    return row;
}

Json name_row(const VaultName& name) {
    Json row = version_row(name.newest());
    row["path"] = shown_name(name.newest().path());
    if (name.is_displaced) {
        row["displaced"] = true;
    }
    for (size_t n = 0; n + 1 < name.versions.size(); ++n) {
        row["older"].push_back(version_row(name.versions[n]));
    }
    return row;
}

// A store that was copied is one row, however many files it has.
class RowWriter {
public:
    explicit RowWriter(const TextSink& write) : write_(write) {}

    void add(const VaultName& name) {
        const VaultEntry& newest = name.newest();
        if (store_ && !newest.path().starts_with(store_->prefix)) {
            finish_store();
        }
        if (const auto folder = folder_part(newest.path());
            !store_ && stores_ahead_.contains(folder)) {
            store_ = {.prefix = std::string(folder) + "/"};
        }
        if (store_) {
            count_in_store(name);
            return;
        }
        if (newest.is_folder() && !newest.format.empty()) {
            stores_ahead_.emplace(newest.path(), rows_);
        }
        add_row(name_row(name));
    }

    void add_row(const Json& row) {
        // Within a script element, only a < can begin markup.
        std::string text = rows_++ == 0 ? "\n" : ",\n";
        for (const char c : row.dump(-1, ' ', false, Json::error_handler_t::replace)) {
            if (c == '<') {
                text += "\\u003c";
            } else {
                text += c;
            }
        }
        write_(text);
    }

    void finish_store() {
        if (!store_) {
            return;
        }
        const auto known = stores_ahead_.find(folder_part(store_->prefix));
        add_row({{"kind", "contents"},
                 {"of", known->second},
                 {"files", store_->files},
                 {"size", store_->bytes},
                 {"olderFiles", store_->older_files},
                 {"olderSize", store_->older_bytes}});
        stores_ahead_.erase(known);
        store_.reset();
    }

private:
    struct StoreContents {
        std::string prefix;
        int64_t files = 0;
        int64_t bytes = 0;
        int64_t older_files = 0;
        int64_t older_bytes = 0;
    };

    void count_in_store(const VaultName& name) {
        for (const VaultEntry& entry : name.versions) {
            if (store_ && entry.is_file()) {
                const bool is_newest = &entry == &name.newest() && !name.is_displaced;
                ++(is_newest ? store_->files : store_->older_files);
                (is_newest ? store_->bytes : store_->older_bytes) += entry.listed.size;
            }
        }
    }

    const TextSink& write_;
    int64_t rows_ = 0;
    std::map<std::string, int64_t, std::less<>> stores_ahead_; // and the number of each one's row
    std::optional<StoreContents> store_;
};

} // namespace

void write_page(const ForEachName& names, std::span<const MissingName> missing,
                const TextSink& write) {
    constexpr std::string_view rows_mark = "EACH_ROW";
    const size_t rows_at = page_template.find(rows_mark);
    write(page_template.substr(0, rows_at));
    RowWriter rows(write);
    names([&](const VaultName& name) { rows.add(name); });
    rows.finish_store();
    for (const auto& [path, reason] : missing) {
        rows.add_row({{"kind", "missing"}, {"path", shown_name(path)}, {"notice", reason}});
    }
    write(page_template.substr(rows_at + rows_mark.size()));
}

} // namespace dicer
