// The three files at a vault's root.
#pragma once

#include "core/archive/recorded_names.h"

namespace dicer {

// Makes an empty folder a vault.
void write_empty_manifest(Site& site);

// The manifest comes last: until it is there, the journal still counts. Returns the number of files
// that cannot be restored.
int64_t write_root_files(Site& site, const RecordedNames& names, const ArchiveReport& report);

} // namespace dicer
