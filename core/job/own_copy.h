#pragma once

#include "core/dataset/context.h"

#include <set>

namespace dicer {

// The files that a source or an output is read from, and the folder that was named for them.
class FileNames {
public:
    explicit FileNames(const std::string& name);
    void add(const Description& array);

    const std::set<Path>& paths() const { return paths_; }

private:
    std::set<Path> paths_;
};

// Empty unless deleting the source would take something from the output: if one lies in the other,
// they share a file, or a link in the output leads to or through the source.
std::string shared_with_source(const FileNames& source, const FileNames& output,
                               const Context& context);

} // namespace dicer
