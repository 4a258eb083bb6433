#include "core/job/output_mark.h"

#include <fmt/core.h>
#include <sys/stat.h>
#include <sys/xattr.h>

#include <array>
#include <cerrno>
#include <string_view>

namespace dicer {
namespace {

constexpr const char* mark_name = "user.dicer.job";

// A program that writes over a file leaves its attributes in place.
std::string state_of(const Path& path) {
    struct stat status {};
    if (stat(path.c_str(), &status) != 0 || S_ISDIR(status.st_mode)) {
        return ":";
    }
    return fmt::format("{} {}.{}:", status.st_size, status.st_mtim.tv_sec, status.st_mtim.tv_nsec);
}

} // namespace

void mark_output(const Path& path, const std::string& job) {
    const std::string mark = state_of(path) + job;
    setxattr(path.c_str(), mark_name, mark.data(), mark.size(), 0);
}

std::optional<std::string> marked_job(const Path& path) {
    std::array<char, 256> buffer{};
    const ssize_t size = getxattr(path.c_str(), mark_name, buffer.data(), buffer.size());
    const std::string_view mark(buffer.data(), size > 0 ? static_cast<size_t>(size) : 0);
    const std::string state = state_of(path);
    if (!mark.starts_with(state)) {
        return std::nullopt;
    }
    return std::string(mark.substr(state.size()));
}

bool can_hold_mark(const Path& path) {
    return getxattr(path.c_str(), mark_name, nullptr, 0) >= 0 || errno != ENOTSUP;
}

} // namespace dicer
