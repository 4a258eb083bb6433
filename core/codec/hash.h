#pragma once

#include "core/array/shape.h"

#include <memory>

namespace dicer {

class Xxh3 {
public:
    Xxh3();

    void update(ConstBytes bytes);
    // The 128-bit hash of all so far, as xxh128sum prints it.
    std::string text() const;

private:
    std::shared_ptr<void> state_;
};

} // namespace dicer
