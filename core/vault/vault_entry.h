// One line of a vault's manifest, as man/vault.md has it.
#pragma once

#include "core/keep/index.h"

#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace dicer {

// Of all the files of an output.
struct StoredDigest {
    std::string hash;
    int64_t files = 0;
    int64_t bytes = 0;

    bool operator==(const StoredDigest&) const = default;
};

// What an output holds. Its shape, axes and type are those of its main array.
struct ImageSummary {
    // The path in the tree of the file or folder that was opened, or the pattern of a series. Empty
    // for files that were opened together, such as DICOM's.
    std::string source;
    bool is_series = false;
    Shape shape;
    std::string axes; // with commas between them
    std::string type;
    int64_t arrays = 1;
    int64_t wells = 0;
    int64_t source_files = 1;
    int64_t source_bytes = 0;
    std::string thumbnail;        // a key within the output; empty if it has none
    std::string inline_thumbnail; // of a store that was copied: a JPEG, in base64
};

// One version of one name of the archived tree.
struct VaultEntry {
    Listed listed; // its name is the path below the tree's root
    int64_t version = 1;
    std::string sha256; // of a file
    std::string stamp;  // while the source's file has the same, it need not be read again
    // A path in the vault: a file's copy or its output, or a folder's counterpart. Empty for a
    // link.
    std::string stored;
    std::string member;        // a converted file's name in the rest of its output
    bool is_restorable = true; // not if --keep rest left out its compressed pixels
    std::string format;        // of a converted file, or of a folder that is a store
    std::string notice;        // why an image was only copied
    bool is_dropped = false;   // it has left a store that the tree still had
    // Of the entries that share an output, just one has these two. A store's folder may have the
    // second.
    std::optional<StoredDigest> digest;
    std::optional<ImageSummary> image;

    const std::string& path() const { return listed.name; }
    bool is_file() const { return listed.kind == Listed::Kind::file; }
    bool is_folder() const { return listed.kind == Listed::Kind::folder; }
    bool is_converted() const { return !member.empty(); }
    bool is_copy() const { return is_file() && member.empty(); }
};

// All the versions of one name.
struct VaultName {
    std::vector<VaultEntry> versions; // the oldest first
    // The newest tree lacks it: it is dropped, or a folder on its path is, or has since become a
    // file or a link.
    bool is_displaced = false;

    const VaultEntry& newest() const { return versions.back(); }
};

// Visits a vault's names in the manifest's order. It may be called again.
using ForEachName = std::function<void(const std::function<void(const VaultName&)>& visit)>;
// Takes the text of a file, piece by piece.
using TextSink = std::function<void(std::string_view text)>;

// A JSON object, with no newline.
std::string vault_entry_text(const VaultEntry& entry);
// Refuses a path that could lead out of a folder.
VaultEntry parse_vault_entry(std::string_view text);

// Of "a/b/c", these are "a/b" and "c".
std::string_view folder_part(std::string_view path);
std::string_view name_part(std::string_view path);

// The order in which a walk takes folders: each before those within it, and those by their names.
bool is_walked_before(std::string_view folder, std::string_view other);
// The manifest's order: folder by folder, and in each by the bytes of the names.
bool is_listed_before(std::string_view path, std::string_view other);

// As sha256sum prints it, with its newline.
std::string sums_line(const VaultEntry& file);

} // namespace dicer
