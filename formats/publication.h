#pragma once

#include "formats/output.h"

namespace dicer {

// Fails unless `destination` may be written: it is absent, or `overwrite` is set and it is an
// output of this format that holds none of `sources`. The same goes for its working name.
void check_destination(const Path& destination, const OutputFormat& format, bool overwrite,
                       const std::vector<Path>& sources);

// An output under its working name, DST.partial, which is removed unless it is published or kept.
class Publication {
public:
    Publication(Path destination, const OutputFormat& format, bool overwrite);
    Publication(const Publication&) = delete;
    Publication& operator=(const Publication&) = delete;
    ~Publication();

    const Path& path() const { return partial_; }
    void keep() { kept_ = true; }
    // Gives it its real name. An older output stays until this one is safely on disk.
    void publish(bool sync);

private:
    Path destination_;
    Path partial_;
    std::string companion_;
    bool overwrite_;
    std::optional<File> lock_;
    bool kept_ = false;
};

Path folder_of(const Path& path);

} // namespace dicer
