// What a vault stores, a copy or an output at a time, for those who read it back.
#pragma once

#include "core/dataset/context.h"
#include "core/store/store.h"
#include "core/vault/vault_entry.h"

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

namespace dicer {

// Also true of one that has lost its manifest, which must not pass for a folder of images.
bool looks_like_vault(const std::string& name, const FormatTable& formats);

// Whether a run of `archive` is going on, or was killed.
bool has_unfinished_run(const std::string& vault);

// Holdings are worked on in batches of about this many files, each of which takes this much memory.
inline constexpr int64_t most_queued_files = 4096;
inline constexpr int64_t queued_file_bytes = KiB;

// One version of one file.
struct HeldFile {
    Listed listed;
    std::string sha256;
    std::string member;
    bool is_restorable = true;
    bool is_wanted = false; // by the command
};

// A copy or an output, with the files whose entries point at it.
struct Holding {
    std::string stored;
    std::vector<HeldFile> files;
    std::optional<VaultEntry> main; // the entry that describes an output

    bool is_output() const { return !files.front().member.empty(); }
    int64_t bytes() const;
};

// Brings the entries of an output together, wherever they stand in the manifest, which is read
// twice. It holds only those of outputs that are still incomplete.
class HoldingGatherer {
public:
    // For each entry, in the first reading.
    void expect(const VaultEntry& entry);
    // For each file's, in the second. Returns the holding that this completes.
    std::optional<Holding> add(VaultEntry file, bool is_wanted);
    // Those that no entry describes, which is damage.
    std::vector<Holding> take_incomplete();

private:
    struct Shared {
        int64_t awaited = 0; // entries other than the main one
        Holding holding;
    };

    std::map<std::string, Shared> shared_;
};

// In a remote vault, starts to fetch a copy, or the root of an output.
std::shared_ptr<Fetch> open_held_ahead(const Store& vault, const std::string& stored,
                                       const HeldFile& file);

// Hands on the bytes of a copy. It is damage if they are not the file's, which shows at their end.
void read_copy(const Store& vault, const std::string& stored, const HeldFile& file,
               const std::function<void(ConstBytes)>& take);

// An output, with what the index of its rest says of each file, by its name there.
struct HeldOutput {
    Container container;
    StoredRest rest;
    std::map<std::string, HeldFile> members;
    Budget::Charge charge;

    // Empty if a rebuild gives the bytes that the manifest has for this file.
    std::string disagreement(const HeldFile& file) const;
};

// Whatever is wrong with it is `Damage`.
HeldOutput open_held_output(const std::string& vault, const std::string& stored,
                            const Context& context);

// Lines of a report. Past a limit they are only counted, so that memory stays flat.
class CappedLines {
public:
    void add(std::string line);
    void add(const std::vector<std::string>& lines);

    int64_t count() const { return count_; }
    // Sorted, as threads add them in any order.
    std::vector<std::string> lines() const;

private:
    std::vector<std::string> lines_;
    int64_t count_ = 0;
};

} // namespace dicer
