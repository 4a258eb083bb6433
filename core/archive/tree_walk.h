// Walks the source folder by folder, beside what the vault has recorded, and finds what differs.
#pragma once

#include "core/archive/file_state.h"
#include "core/archive/recorded_names.h"
#include "core/archive/vault_names.h"
#include "core/dataset/format.h"

#include <functional>
#include <memory>
#include <string>
#include <vector>

namespace dicer {

// A folder of the source, and its counterpart in the vault.
struct TreeFolder {
    std::string path;
    std::string stored;
    std::shared_ptr<TreeFolder> parent;
    FolderNames names;
    bool is_in_store = false; // of a format that outputs have, so its files are only copied
    bool was_probed = false;  // for the next
    bool is_in_image = false; // it is, or lies in, a folder that is one image
};

struct TreeFile {
    enum class Standing : char {
        unchanged,
        suspect, // only its hash can tell
        pending,
    };

    std::string path;
    int64_t size = 0;
    int64_t version = 1; // that it would be stored as
    Standing standing = Standing::pending;
    bool is_lost = false; // the vault no longer has its newest version
    bool was_converted = false;
    bool was_in_set = false;            // or could not be read, perhaps for want of the rest of one
    std::unique_ptr<VaultEntry> newest; // of a suspect

    // Filled in as the run decides what to do with it.
    const Format* format = nullptr;
    bool is_image = false;
    bool is_taken_for_single = false; // though its headers have not been read
    int64_t copy_number = 0;
    int64_t output_number = 0;

    bool is_pending() const { return standing == Standing::pending; }
};

struct FolderContents {
    std::shared_ptr<TreeFolder> folder;
    std::vector<TreeFile> files;        // by their names
    std::vector<JournalRecord> records; // of the folder, its links and dropped names, if news
};

struct WalkSettings {
    Path tree;
    const Site& site;
    const FormatTable& formats;
    const NamingRules& naming;
    bool wants_restorable = true;
    // Whether a folder that the vault has and its records lack may be one that this run made.
    bool adopts_folders = false;
};

struct WalkResult {
    TreeCounts counts;
    RootHashes root_hashes;
};

// What cannot be listed or stored is told to the log, if there is one.
WalkResult walk_tree(const WalkSettings& settings, const RecordedNames& recorded, ArchiveLog* log,
                     const std::function<void(FolderContents)>& visit);

} // namespace dicer
