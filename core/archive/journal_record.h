// What a run notes of one name, until it is put into the manifest.
#pragma once

#include "core/vault/vault_entry.h"

#include <functional>
#include <string>
#include <string_view>

namespace dicer {

struct JournalRecord {
    enum class Kind : char {
        stored = '+',
        repaired = '!', // stored again, in place of the newest version, which the vault has lost
        touched = '=',  // the newest version has another time, mode or stamp, or is dropped
        announced = '?' // something is being written at its `stored`, and the rest means nothing
    };

    Kind kind = Kind::stored;
    VaultEntry entry; // its version is settled when it is applied
};

// With its newline.
std::string record_line(const JournalRecord& record);
JournalRecord parse_record_line(std::string_view line);

// Adds a version unless the newest says as much already.
void apply_record(JournalRecord record, VaultName& name);

} // namespace dicer
