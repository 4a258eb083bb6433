#include "formats/hdf5/remote_driver.h"

#include "core/array/text.h"
#include "core/store/files.h"
#include "formats/hdf5/hdf5_links.h"

#if H5_VERSION_GE(1, 14, 0)
#include <H5FDdevelop.h>
#endif

#include <algorithm>
#include <map>
#include <vector>

namespace dicer::hdf5 {
namespace {

struct RemoteHdf5 : H5FD_t {
    File file;
    haddr_t end = 0; // of the addresses that the library has given out
};

struct Watch {
    size_t size = 0;
    std::optional<int64_t> address;
};

// Under the library's lock.
std::optional<Watch> watch;
std::vector<Path> remote_files; // the library knows number n as /dicer-remote/n/@
std::map<Path, size_t> remote_numbers;
std::string doubtful_file;

constexpr std::string_view remote_root = "/dicer-remote/";
constexpr std::string_view own_file = "@";

RemoteHdf5& remote_of(const H5FD_t* handle) {
    return *static_cast<RemoteHdf5*>(const_cast<H5FD_t*>(handle));
}

template <class Result, class Step> Result reporting(Result on_failure, const Step& step) noexcept {
    try {
        return step();
    } catch (const Damage&) {
        return on_failure;
    } catch (const std::exception& error) {
        note_failed_read(error.what());
    }
    return on_failure;
}

H5FD_t* open_locally(const char* name, unsigned /*flags*/, hid_t /*access*/, haddr_t /*most*/) {
    return reporting<H5FD_t*>(nullptr, [&] { return new RemoteHdf5{{}, File::open(name)}; });
}

// The library also tries names in the current folder, and absolute ones.
H5FD_t* open_remotely(const char* name, unsigned /*flags*/, hid_t /*access*/, haddr_t /*most*/) {
    return reporting<H5FD_t*>(nullptr, [&]() -> H5FD_t* {
        const Path url = from_library_name(name);
        try {
            return url == name ? nullptr : new RemoteHdf5{{}, open_input_file(url)};
        } catch (const AbsentOrForbidden&) {
            doubtful_file = url;
            return nullptr;
        }
    });
}

H5FD_class_t own_driver(bool is_remote) {
    H5FD_class_t driver{};
#if H5_VERSION_GE(1, 14, 0)
    driver.version = H5FD_CLASS_VERSION;
    driver.value = is_remote ? 400 : 401; // within the range for private use
#endif
    driver.name = is_remote ? "dicer-remote" : "dicer-local";
    driver.maxaddr = max_array_bytes;
    driver.fc_degree = H5F_CLOSE_WEAK;
    driver.open = is_remote ? open_remotely : open_locally;
    driver.close = [](H5FD_t* handle) -> herr_t {
        delete &remote_of(handle);
        return 0;
    };
    driver.cmp = [](const H5FD_t* a, const H5FD_t* b) {
        return remote_of(a).file.name().compare(remote_of(b).file.name());
    };
    driver.get_eoa = [](const H5FD_t* handle, H5FD_mem_t) { return remote_of(handle).end; };
    driver.set_eoa = [](H5FD_t* handle, H5FD_mem_t, haddr_t end) -> herr_t {
        remote_of(handle).end = end;
        return 0;
    };
    driver.get_eof = [](const H5FD_t* handle, H5FD_mem_t) {
        return static_cast<haddr_t>(remote_of(handle).file.size());
    };
    driver.read = [](H5FD_t* handle, H5FD_mem_t kind, hid_t, haddr_t address, size_t size,
                     void* buffer) -> herr_t {
        if (watch && kind == H5FD_MEM_DRAW && size == watch->size) {
            watch->address = static_cast<int64_t>(address);
            return 0;
        }
        return reporting<herr_t>(-1, [&] {
            // The library guesses at the length of a header, and may ask for more than there is.
            const File& file = remote_of(handle).file;
            const int64_t offset = std::min(file.size(), static_cast<int64_t>(address));
            const Bytes out(static_cast<std::byte*>(buffer), size);
            const size_t present = std::min(size, static_cast<size_t>(file.size() - offset));
            file.read_at(offset, out.first(present));
            std::ranges::fill(out.subspan(present), std::byte{0});
            return 0;
        });
    };
    driver.write = [](H5FD_t*, H5FD_mem_t, hid_t, haddr_t, size_t, const void*) -> herr_t {
        return -1;
    };
    return driver;
}

} // namespace

void use_own_driver(const H5Id& file_access, const Path& path) {
    static const H5FD_class_t local = own_driver(false);
    static const H5FD_class_t remote = own_driver(true);
    static const hid_t local_id = H5FDregister(&local);
    static const hid_t remote_id = H5FDregister(&remote);
    h5_checked(H5Pset_driver(file_access, is_url(path) ? remote_id : local_id, nullptr), "it");
}

Path library_name(const Path& path) {
    if (!is_url(path)) {
        return path;
    }
    const auto [entry, is_new] = remote_numbers.try_emplace(path, remote_files.size());
    if (is_new) {
        remote_files.push_back(path);
    }
    return fmt::format("{}{}/{}", remote_root, entry->second, own_file);
}

Path from_library_name(const std::string& name) {
    const size_t slash = name.find('/', remote_root.size());
    if (!name.starts_with(remote_root) || slash == std::string::npos) {
        return name;
    }
    const auto number = to_number<size_t>(name.substr(0, slash).substr(remote_root.size()));
    if (!number || *number >= remote_files.size()) {
        return name;
    }
    const std::string relative = name.substr(slash + 1);
    return relative == own_file ? remote_files[*number] : beside(remote_files[*number], relative);
}

std::string take_doubtful_file() { return std::exchange(doubtful_file, ""); }

bool has_remote_external_storage(hid_t dataset) {
    return H5Pget_external_count(H5Id(H5Dget_create_plist(dataset), "its layout")) > 0 &&
           is_url(file_of(dataset));
}

std::optional<StoredChunk> find_stored_chunk(const H5Id& dataset, const Shape& corner,
                                             int64_t most_bytes, Buffer& unread) {
    const auto lock = lock_hdf5();
    const std::vector<hsize_t> at(corner.begin(), corner.end());
    hsize_t size = 0;
    if (H5Dget_chunk_storage_size(dataset, at.data(), &size) < 0 || size == 0 ||
        size > static_cast<hsize_t>(most_bytes)) {
        fail_if_unreadable();
        return std::nullopt;
    }
    StoredChunk chunk{.size = static_cast<int64_t>(size)};
    const Bytes room = unread.reserve(chunk.size);
    watch = {.size = size};
    const herr_t result =
        H5Dread_chunk(dataset, H5P_DEFAULT, at.data(), &chunk.skipped_filters, room.data());
    const std::optional<int64_t> address = std::exchange(watch, std::nullopt)->address;
    if (result < 0 || !address) {
        fail_if_unreadable();
        return std::nullopt;
    }
    chunk.offset = *address;
    return chunk;
}

} // namespace dicer::hdf5
