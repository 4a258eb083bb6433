#pragma once

#include "core/array/shape.h"

#include <memory>
#include <string>

struct evp_md_ctx_st;

namespace dicer {

class Sha256 {
public:
    Sha256();

    void update(ConstBytes bytes);
    // The hash of all since the last call, as sha256sum prints it.
    std::string finish();
    Sha256 copy() const;

private:
    std::unique_ptr<evp_md_ctx_st, void (*)(evp_md_ctx_st*)> state_;
};

} // namespace dicer
