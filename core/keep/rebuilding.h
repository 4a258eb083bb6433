// Merges an output's arrays with its rest, into the bytes of the original.
#pragma once

#include "core/dataset/container.h"
#include "core/keep/index.h"
#include "core/system/resources.h"

namespace dicer {

// Hears the original in the order of its index, on one thread at a time.
class Rebuilt {
public:
    virtual ~Rebuilt() = default;

    // A file that is not wanted is neither decoded nor begun. Called on any thread.
    virtual bool wants(const Listed& /*file*/) const { return true; }

    virtual void begin(const Listed& listed) = 0;
    // The next bytes of the file that was begun.
    virtual void take(ConstBytes bytes) = 0;
    virtual void omit(int64_t size) = 0;
    // What was taken has the recorded hash.
    virtual void end_file() = 0;
};

// A wrong hash is damage, as is any other fault of the output.
void rebuild(const Container& output, const StoredRest& rest, Rebuilt& out,
             const Resources& resources, Progress& progress);

} // namespace dicer
