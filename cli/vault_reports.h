// What `verify` and `restore` say of a vault.
#pragma once

#include "core/readback/vault_check.h"
#include "core/readback/vault_restoring.h"

namespace dicer {

// The keys that a vault adds to a verdict's.
Json vault_findings_json(const VaultFindings& findings);
void print_strays(const VaultFindings& findings, const std::string& vault);
// Of a vault that has passed. `tree` is empty if it was checked by itself.
std::string vault_summary(const VaultFindings& findings, const std::string& tree);

// Likewise for a restore.
Json vault_restore_json(const VaultRestoreResult& result);
void print_earlier_versions(const VaultRestoreResult& result);

} // namespace dicer
