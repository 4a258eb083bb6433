#include "core/system/file.h"

#include "core/array/error.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <system_error>

namespace dicer {
namespace {

// Repeats `call(done)` until `size` bytes have moved or it returns 0.
template <class Call>
size_t transfer(const File& file, short direction, size_t size, const Call& call) {
    size_t done = 0;
    while (done < size) {
        const ssize_t moved = call(done);
        if (moved > 0) {
            done += static_cast<size_t>(moved);
        } else if (moved == 0 && direction == POLLIN) {
            break;
        } else if (moved < 0 && errno == EAGAIN) { // a pipe that its other user made non-blocking
            pollfd waiting{file.descriptor(), direction, 0};
            poll(&waiting, 1, -1);
        } else if (moved == 0 || errno != EINTR) {
            fail_on_errno(file.name(), direction == POLLIN ? "read" : "write");
        }
    }
    return done;
}

} // namespace

void fail_on_errno(std::string_view name, std::string_view action) {
    const int code = errno;
    throw SystemError(fmt::format(
        "{}: cannot {}: {}{}", name, action, std::generic_category().message(code),
        code == ENOSPC || code == EDQUOT ? "; free some space or write elsewhere" : ""));
}

File::File(int descriptor, std::string name) : descriptor_(descriptor), name_(std::move(name)) {
    if (descriptor < 0) {
        fail_on_errno(name_, "open");
    }
}

File File::open(const Path& path) { return {::open(path.c_str(), O_RDONLY | O_CLOEXEC), path}; }

std::optional<File> File::open_if_present(const Path& path) {
    const int descriptor = ::open(path.c_str(), O_RDONLY | O_CLOEXEC);
    if (descriptor < 0 && (errno == ENOENT || errno == ENOTDIR)) {
        return std::nullopt;
    }
    return File(descriptor, path);
}

File File::open_for_writing(const Path& path) {
    return {::open(path.c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0666), path};
}

File File::create(const Path& path) {
    return {::open(path.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666), path};
}

File File::temporary(const Path& folder) {
    std::string path = folder / ".dicer-spill-XXXXXX";
    File file(mkostemp(path.data(), O_CLOEXEC), "a temporary file in " + folder.string());
    unlink(path.c_str());
    return file;
}

File File::remote(std::string name, StoredObject object) {
    File file;
    file.name_ = std::move(name);
    file.remote_ = std::make_shared<const StoredObject>(std::move(object));
    return file;
}

File File::in_memory() { return {memfd_create("dicer", MFD_CLOEXEC), "a file in memory"}; }
File File::standard_input() { return {dup(STDIN_FILENO), "stdin"}; }
File File::standard_output() { return {dup(STDOUT_FILENO), "stdout"}; }

File::File(File&& other) noexcept
    : descriptor_(std::exchange(other.descriptor_, -1)), remote_(std::move(other.remote_)),
      name_(std::move(other.name_)) {}

File& File::operator=(File&& other) noexcept {
    std::swap(descriptor_, other.descriptor_);
    std::swap(name_, other.name_);
    std::swap(remote_, other.remote_);
    return *this;
}

File::~File() {
    if (descriptor_ >= 0) {
        ::close(descriptor_);
    }
}

int64_t File::size() const {
    const int64_t end = remote_ ? remote_->size : lseek(descriptor_, 0, SEEK_END);
    if (end < 0) {
        fail_on_errno(name_, "find the size");
    }
    return end;
}

void File::read_at(int64_t offset, Bytes out) const {
    if (remote_ && offset + std::ssize(out) <= remote_->size) {
        return remote_->read_at(offset, out);
    }
    const size_t got = remote_ ? 0 : transfer(*this, POLLIN, out.size(), [&](size_t done) {
        return pread(descriptor_, &out[done], out.size() - done, offset + static_cast<off_t>(done));
    });
    if (got < out.size()) {
        damaged("{} is truncated: it has {} bytes and should have at least {}", name_, size(),
                offset + std::ssize(out));
    }
}

std::string File::head(int64_t count) const {
    std::string text(static_cast<size_t>(std::min(count, size())), '\0');
    read_at(0, std::as_writable_bytes(std::span(text)));
    return text;
}

size_t File::read(Bytes out) const {
    return transfer(*this, POLLIN, out.size(), [&](size_t done) {
        return ::read(descriptor_, &out[done], out.size() - done);
    });
}

void File::write_at(int64_t offset, ConstBytes bytes) const {
    transfer(*this, POLLOUT, bytes.size(), [&](size_t done) {
        return pwrite(descriptor_, &bytes[done], bytes.size() - done,
                      offset + static_cast<off_t>(done));
    });
}

void File::write(ConstBytes bytes) const {
    transfer(*this, POLLOUT, bytes.size(),
             [&](size_t done) { return ::write(descriptor_, &bytes[done], bytes.size() - done); });
}

void File::resize(int64_t size) const {
    if (ftruncate(descriptor_, size) != 0) {
        fail_on_errno(name_, "set the size");
    }
}

void File::sync() const {
    // EINVAL: this kind of file, such as a folder on some network mounts, has nothing to sync.
    while (fsync(descriptor_) != 0 && errno != EINVAL) {
        if (errno != EINTR) {
            fail_on_errno(name_, "sync");
        }
    }
}

void File::close() {
    if (::close(std::exchange(descriptor_, -1)) != 0 && errno != EINTR) {
        fail_on_errno(name_, "write");
    }
}

File spooled(const File& input, const Path& folder) {
    File copy = File::temporary(folder);
    std::vector<std::byte> buffer(MiB);
    while (const size_t count = input.read(buffer)) {
        copy.write(std::span(buffer).first(count));
    }
    return copy;
}

void write_file(const Path& path, ConstBytes bytes) {
    File file = File::create(path);
    file.write(bytes);
    file.close();
}

void File::write_behind(int64_t offset, ConstBytes bytes) const {
    constexpr int64_t step = 16 * MiB;
    write_at(offset, bytes);
    if (const int64_t reached = (offset + std::ssize(bytes)) / step * step; reached > offset) {
        sync_file_range(descriptor_, reached - step, step, SYNC_FILE_RANGE_WRITE);
        // That far back the pages are on the disk, so the kernel can drop them.
        if (reached > 8 * step) {
            posix_fadvise(descriptor_, reached - 9 * step, step, POSIX_FADV_DONTNEED);
        }
    }
}

std::string error_text(const std::exception& error) {
    if (const auto* of_file = dynamic_cast<const std::filesystem::filesystem_error*>(&error)) {
        return of_file->path1().string() + ": " + of_file->code().message();
    }
    return dynamic_cast<const std::bad_alloc*>(&error) == nullptr
               ? error.what()
               : "out of memory; a lower --memory or --threads takes less";
}

} // namespace dicer
