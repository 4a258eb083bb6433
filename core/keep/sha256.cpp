#include "core/keep/sha256.h"

#include "core/array/error.h"
#include "core/array/value.h"

#include <openssl/evp.h>

#include <array>

namespace dicer {
namespace {

void require_hashed(int result) {
    if (result != 1) {
        fail("OpenSSL cannot compute SHA-256");
    }
}

// OpenSSL 3 looks the algorithm up, under a lock, whenever it is named. A copy needs no look-up.
const EVP_MD_CTX* empty_sha256() {
    static const EVP_MD_CTX* const empty = [] {
        EVP_MD_CTX* state = EVP_MD_CTX_new();
        require_hashed(state != nullptr ? EVP_DigestInit_ex(state, EVP_sha256(), nullptr) : 0);
        return state;
    }();
    return empty;
}

} // namespace

Sha256::Sha256() : state_(EVP_MD_CTX_new(), EVP_MD_CTX_free) {
    require_hashed(state_ ? EVP_MD_CTX_copy_ex(state_.get(), empty_sha256()) : 0);
}

void Sha256::update(ConstBytes bytes) {
    require_hashed(EVP_DigestUpdate(state_.get(), bytes.data(), bytes.size()));
}

Sha256 Sha256::copy() const {
    Sha256 same;
    require_hashed(EVP_MD_CTX_copy_ex(same.state_.get(), state_.get()));
    return same;
}

std::string Sha256::finish() {
    std::array<unsigned char, 32> hash{};
    require_hashed(EVP_DigestFinal_ex(state_.get(), hash.data(), nullptr));
    require_hashed(EVP_MD_CTX_copy_ex(state_.get(), empty_sha256()));
    return hex_text(std::as_bytes(std::span(hash)));
}

} // namespace dicer
