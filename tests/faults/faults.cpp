// Preloaded into dicer by the tests, it makes one call on a file below the current folder go wrong.
//   FAULT_CALLS   which count: any of read, write, sync, rename, remove
//   FAULT_NUMBER  which of those, from 0
//   FAULT         a value of errno; or short, flip, slow, kill or stop. A full disk stays full.
//   FAULT_LOG     a file that gets a line for each call that counts
#include <dlfcn.h>
#include <fcntl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <atomic>
#include <cerrno>
#include <csignal>
#include <filesystem>
#include <string>

namespace {

std::string setting(const char* name) {
    const char* value = std::getenv(name);
    return value == nullptr ? "" : value;
}

long number_in(const std::string& text) { return std::strtol(text.c_str(), nullptr, 10); }

std::string path_of(int descriptor) {
    std::error_code closed;
    return std::filesystem::read_symlink("/proc/self/fd/" + std::to_string(descriptor), closed);
}

void log_call(const std::string& line) {
    static const int log = open(setting("FAULT_LOG").c_str(), O_WRONLY | O_CREAT | O_APPEND, 0666);
    syscall(SYS_write, log, line.data(), line.size());
}

// Returns whether the call is to fail, with errno set. May shorten it, or have a bit flipped,
// instead.
bool strikes(const char* call, const std::string& path, size_t* size = nullptr,
             bool* flips = nullptr) {
    static std::atomic<long> count = 0;
    if (setting("FAULT_CALLS").find(call) == std::string::npos ||
        !std::filesystem::absolute(path).string().starts_with(
            std::filesystem::current_path().string())) {
        return false;
    }
    log_call(call + (" " + path) + "\n");
    const std::string fault = setting("FAULT");
    const long late = count++ - number_in(setting("FAULT_NUMBER"));
    if (fault.empty() || late < 0 || (late > 0 && number_in(fault) != ENOSPC)) {
        return false;
    }
    if (fault == "kill" || fault == "stop") {
        kill(getpid(), fault == "kill" ? SIGKILL : SIGSTOP);
    } else if (fault == "slow") {
        sleep(1);
    } else if (fault == "short" && size != nullptr) {
        *size = (*size + 1) / 2;
    } else if (fault == "flip" && flips != nullptr) {
        *flips = true;
    }
    errno = static_cast<int>(number_in(fault));
    return errno != 0;
}

template <class Result, class... Arguments>
Result pass_on(const char* name, Arguments... arguments) {
    return reinterpret_cast<Result (*)(Arguments...)>(dlsym(RTLD_NEXT, name))(arguments...);
}

} // namespace

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)
extern "C" {

ssize_t read(int descriptor, void* data, size_t size) {
    return strikes("read", path_of(descriptor), &size)
               ? -1
               : pass_on<ssize_t>("read", descriptor, data, size);
}

ssize_t pread(int descriptor, void* data, size_t size, off_t offset) {
    return strikes("read", path_of(descriptor), &size)
               ? -1
               : pass_on<ssize_t>("pread", descriptor, data, size, offset);
}

ssize_t pread64(int descriptor, void* data, size_t size, off_t offset) {
    return pread(descriptor, data, size, offset);
}

ssize_t write(int descriptor, const void* data, size_t size) {
    return strikes("write", path_of(descriptor), &size)
               ? -1
               : pass_on<ssize_t>("write", descriptor, data, size);
}

ssize_t pwrite(int descriptor, const void* data, size_t size, off_t offset) {
    bool flips = false;
    if (strikes("write", path_of(descriptor), &size, &flips)) {
        return -1;
    }
    std::string flipped;
    if (flips && size > 0) {
        flipped.assign(static_cast<const char*>(data), size);
        flipped[0] ^= 1;
        data = flipped.data();
    }
    return pass_on<ssize_t>("pwrite", descriptor, data, size, offset);
}

ssize_t pwrite64(int descriptor, const void* data, size_t size, off_t offset) {
    return pwrite(descriptor, data, size, offset);
}

int fsync(int descriptor) {
    return strikes("sync", path_of(descriptor)) ? -1 : pass_on<int>("fsync", descriptor);
}

int rename(const char* from, const char* to) noexcept {
    return strikes("rename", from) ? -1 : pass_on<int>("rename", from, to);
}

int renameat2(int from_folder, const char* from, int to_folder, const char* to,
              unsigned flags) noexcept {
    return strikes("rename", from)
               ? -1
               : pass_on<int>("renameat2", from_folder, from, to_folder, to, flags);
}

int remove(const char* path) noexcept {
    return strikes("remove", path) ? -1 : pass_on<int>("remove", path);
}
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
