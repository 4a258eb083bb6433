// Whether a tree may be archived into a place, and whether its shares have all been written.
#pragma once

#include "core/archive/site.h"

#include <string>

namespace dicer {

// Returns the tree's real path. Fails unless it is a folder that has nothing in common with the
// vault.
Path checked_tree(const Path& source, const std::string& destination);

// Fails if it is neither a vault nor empty.
bool is_vault_already(const Site& site);

// "part-2-of-8", or "whole".
std::string share_tag(const std::optional<Share>& share);
void note_share_begun(const Site& site, const Share& share);
void note_share_done(const Site& site, const Share& share);
void require_shares_done(const Site& site);

} // namespace dicer
