#pragma once

#include "core/array/shape.h"

#include <filesystem>
#include <functional>
#include <memory>
#include <optional>

namespace dicer {

using Path = std::filesystem::path;

// Fails with the text of `errno`.
[[noreturn]] void fail_on_errno(std::string_view name, std::string_view action);

class FarObject;

struct StoredObject {
    int64_t size = 0;
    std::function<void(int64_t offset, Bytes out)> read_at;
    std::string version;            // changes with the contents, if it is not empty
    std::shared_ptr<FarObject> far; // only if it is remote, to fetch parts of it ahead
};

// An open file or pipe. The calls that take an offset may be made from many threads at once.
class File {
public:
    static File open(const Path& path);
    static std::optional<File> open_if_present(const Path& path);
    static File create(const Path& path);
    // Creates the file if need be, and keeps what it holds.
    static File open_for_writing(const Path& path);
    // Has no name, so it is gone however the process ends.
    static File temporary(const Path& folder);
    // It can be read at an offset, and no more.
    static File remote(std::string name, StoredObject object);
    static File in_memory();
    static File standard_input();
    static File standard_output();

    File(File&& other) noexcept;
    File& operator=(File&& other) noexcept;
    File(const File&) = delete;
    File& operator=(const File&) = delete;
    ~File();

    const std::string& name() const { return name_; }
    // For a copy that messages should call by its original's name.
    void set_name(std::string name) { name_ = std::move(name); }
    int descriptor() const { return descriptor_; }
    int64_t size() const;
    std::shared_ptr<FarObject> far() const { return remote_ ? remote_->far : nullptr; }

    // Fills `out`; a file that ends sooner is damaged.
    void read_at(int64_t offset, Bytes out) const;
    // Up to `count` bytes from the start.
    std::string head(int64_t count) const;
    // Reads on until `out` is full or the input ends, and returns how much came.
    size_t read(Bytes out) const;

    void write_at(int64_t offset, ConstBytes bytes) const;
    void write(ConstBytes bytes) const;
    void resize(int64_t size) const;
    // As `write_at`, for a file that grows by many such writes: now and then it sets the disk
    // working, so that a later sync finds little left and the page cache is not flooded.
    void write_behind(int64_t offset, ConstBytes bytes) const;
    void sync() const;
    // Some file systems report a failed write only here.
    void close();

private:
    File(int descriptor, std::string name);

    File() = default;

    int descriptor_ = -1;
    std::shared_ptr<const StoredObject> remote_;
    std::string name_;
};

// Valid for as long as `file` is.
inline StoredObject range_of(const File& file, int64_t offset, int64_t size) {
    return {size, [&file, offset](int64_t at, Bytes out) { file.read_at(offset + at, out); }};
}

inline ConstBytes bytes_of(std::string_view text) { return std::as_bytes(std::span(text)); }

// With the name of the file, if it is the file system's error.
std::string error_text(const std::exception& error);

inline bool is_url(const std::string& name) {
    return name.starts_with("s3://") || name.starts_with("https://") || name.starts_with("http://");
}

inline Path folder_of(const Path& path) {
    return path.has_parent_path() ? path.parent_path() : ".";
}
// A link counts, wherever it leads.
inline bool is_present(const Path& path) { return exists(symlink_status(path)); }

// All that is left of a pipe, in a temporary file.
File spooled(const File& input, const Path& folder);
void write_file(const Path& path, ConstBytes bytes);

} // namespace dicer
