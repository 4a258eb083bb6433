#include "core/system/mapping.h"

#include <sys/mman.h>
#include <unistd.h>

#include <csignal>

namespace dicer {
namespace {

// The signal goes to the thread that was reading.
thread_local const std::string* mapping_failure = nullptr;

extern "C" void end_on_failed_read(int number) {
    if (mapping_failure == nullptr) {
        static_cast<void>(signal(number, SIG_DFL));
        return;
    }
    // NOLINTNEXTLINE(bugprone-signal-handler,cert-sig30-c): it only reads two members
    const ssize_t ignored = write(STDERR_FILENO, mapping_failure->data(), mapping_failure->size());
    static_cast<void>(ignored);
    _exit(2);
}

} // namespace

Mapping::Mapping(const File& file)
    : failure_("dicer: " + file.name() + ": cannot read: an I/O error, or the file has shrunk\n") {
    const auto size = static_cast<size_t>(file.size());
    void* start = mmap(nullptr, size, PROT_READ, MAP_SHARED, file.descriptor(), 0);
    if (start == MAP_FAILED) {
        fail_on_errno(file.name(), "map");
    }
    bytes_ = {static_cast<std::byte*>(start), size};
    mapping_failure = &failure_;
    static_cast<void>(signal(SIGBUS, end_on_failed_read));
}

Mapping::~Mapping() {
    mapping_failure = nullptr;
    munmap(bytes_.data(), bytes_.size());
}

void Mapping::release_pages() const { madvise(bytes_.data(), bytes_.size(), MADV_DONTNEED); }

} // namespace dicer
