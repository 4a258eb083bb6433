#include "core/codec/hash.h"

#include <fmt/core.h>
#include <xxhash.h>
#if defined(__x86_64__) && __has_include(<xxh_x86dispatch.h>)
#include <xxh_x86dispatch.h> // the same calls, on the CPU's widest vectors
#endif

namespace dicer {

Xxh3::Xxh3() : state_(XXH3_createState(), XXH3_freeState) {
    if (XXH3_128bits_reset(static_cast<XXH3_state_t*>(state_.get())) != XXH_OK) {
        throw std::bad_alloc();
    }
}

void Xxh3::update(ConstBytes bytes) {
    XXH3_128bits_update(static_cast<XXH3_state_t*>(state_.get()), bytes.data(), bytes.size());
}

std::string Xxh3::text() const {
    const XXH128_hash_t hash = XXH3_128bits_digest(static_cast<XXH3_state_t*>(state_.get()));
    return fmt::format("{:016x}{:016x}", hash.high64, hash.low64);
}

} // namespace dicer
