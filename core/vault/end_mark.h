// Where nothing may be deleted, the work folder outlasts its run, and a mark in it says so.
#pragma once

#include "core/store/store.h"
#include "core/vault/manifest.h"

#include <string>

namespace dicer {

inline std::string end_mark_key() { return join_keys(vault_work_key, "finished"); }

inline bool has_end_mark(const Store& vault) {
    const auto mark = vault.probe(end_mark_key());
    return mark && mark->size > 0;
}

// An empty mark counts as none.
inline void set_end_mark(const Store& vault, bool has_ended) {
    vault.put(end_mark_key(), bytes_of(has_ended ? "This folder can be removed.\n" : ""));
    vault.flush();
}

} // namespace dicer
