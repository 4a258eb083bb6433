// What fetching ahead needs to know of a remote object.
#pragma once

#include <cstdint>
#include <memory>
#include <vector>

namespace dicer {

// Bytes that are on their way, or have come. Reads use them for as long as this is held.
class Fetch {
public:
    virtual ~Fetch() = default;

    // The most memory that they take.
    virtual int64_t bytes() const = 0;
    // Whether a read has come to their end.
    virtual bool was_read() const = 0;
};

class FarObject {
public:
    virtual ~FarObject() = default;

    // Asks for what is not yet on its way, and does not wait. Returns all that covers the range.
    virtual std::vector<std::shared_ptr<Fetch>> fetch_ahead(int64_t offset, int64_t size) = 0;
};

} // namespace dicer
