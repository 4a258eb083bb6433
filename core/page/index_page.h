// A vault's index.html: one file, with a row of JSON for each name and a script that shows them.
#pragma once

#include "core/vault/vault_entry.h"

#include <span>
#include <string>

namespace dicer {

// A name of the tree that is not in the vault as it is now, and why.
struct MissingName {
    std::string path;
    std::string reason;
};

// Its memory does not grow with the number of files.
void write_page(const ForEachName& names, std::span<const MissingName> missing,
                const TextSink& write);

} // namespace dicer
