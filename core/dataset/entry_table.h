// What `info`, and the refusal that asks for --array, show of a file's entries.
#pragma once

#include "core/dataset/container.h"

namespace dicer {

struct EntryRow {
    Entry entry;
    std::optional<ArrayInfo> info;
    std::string problem; // why it cannot be read, if there is no `info`
};

std::string_view role_name(Role role);

// Opens up to `most` entries, but not the one that is `known`. Text and single numbers are left
// out.
std::vector<EntryRow> entry_rows(const Container& container, size_t most,
                                 const std::optional<Description>& known = {});
// Aligned columns of id, name, role, shape and type, under a heading.
std::vector<std::string> entry_table(const std::vector<EntryRow>& rows);

} // namespace dicer
