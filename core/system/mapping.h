#pragma once

#include "core/system/file.h"

namespace dicer {

// A file mapped for reading, for a library that can stream from nothing else. A read that fails
// ends the process with a message and exit code 2.
class Mapping {
public:
    explicit Mapping(const File& file);
    Mapping(const Mapping&) = delete;
    Mapping& operator=(const Mapping&) = delete;
    ~Mapping();

    Bytes bytes() const { return bytes_; }
    // What has been read counts as resident until this call.
    void release_pages() const;

private:
    Bytes bytes_;
    std::string failure_;
};

} // namespace dicer
