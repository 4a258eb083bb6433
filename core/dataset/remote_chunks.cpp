#include "core/dataset/remote_chunks.h"

#include "core/dataset/leniency.h"
#include "core/store/store_view.h"

#include <algorithm>
#include <vector>

namespace dicer {
namespace {

constexpr const char* way_round_refusals = "reads such chunks as fill";

bool is_in_doubt(const Store& store, const std::string& key) {
    try {
        store.open(key);
        return false;
    } catch (const AbsentOrForbidden&) {
        return true;
    }
}

std::string doubt_about_chunk(const Store& store, const std::string& key) {
    return fmt::format("{}: the server answers 403, as it does for any absent key, so this chunk "
                       "may be absent or forbidden",
                       store.name(key));
}

} // namespace

std::shared_ptr<const Store> doubting_refusals(std::shared_ptr<const Store> store,
                                               const KeyList& chunks, bool lenient,
                                               Description& description) {
    if (!store->is_remote() || chunks.count == 0) {
        return store;
    }
    const std::hash<std::string> hash;
    std::vector<size_t> assumed;
    if (lenient && is_in_doubt(*store, chunks.key(0) + ".absent")) {
        std::string first;
        visit_keys(*store, chunks, [&](int64_t, const std::string& key) {
            if (is_in_doubt(*store, key)) {
                first = assumed.empty() ? key : first;
                assumed.push_back(hash(key));
            }
            return true;
        });
        std::ranges::sort(assumed);
        if (!assumed.empty()) {
            tolerate({.fault = doubt_about_chunk(*store, first),
                      .way_round = way_round_refusals,
                      .assumed = fmt::format("{} chunk file(s) that the server refuses, such as {}",
                                             assumed.size(), store->name(first))},
                     lenient, description);
        }
    }
    return store_view(
        std::move(store),
        [assumed = std::move(assumed), hash,
         lenient](const Store& inner, const std::string& key) -> std::optional<StoredObject> {
            if (std::ranges::binary_search(assumed, hash(key))) {
                return std::nullopt;
            }
            try {
                return inner.open(key);
            } catch (const AbsentOrForbidden&) {
                if (lenient) {
                    throw; // it was there a while ago
                }
                refuse({doubt_about_chunk(inner, key), way_round_refusals});
            }
        });
}

} // namespace dicer
