#include "core/dataset/flat/flat_header.h"

namespace dicer {

void check_length(FlatHeader& header, const File& file) {
    const int64_t end = header.layout.offset + header.description.info.bytes();
    if (file.size() < end) {
        damaged("{} is truncated: it has {} bytes, and its header needs {}", file.name(),
                file.size(), end);
    }
    if (file.size() > end) {
        const std::string rest = fmt::format("{} bytes after the array", file.size() - end);
        header.description.not_covered.push_back(rest);
        header.description.notices.push_back(fmt::format("{}: ignoring {}", file.name(), rest));
    }
}

} // namespace dicer
