#include "formats/hdf5/remote_driver.h"

#include "core/store/files.h"

#if H5_VERSION_GE(1, 14, 0)
#include <H5FDdevelop.h>
#endif

#include <algorithm>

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
std::optional<Watch> watch; // under the library's lock

RemoteHdf5& remote_of(const H5FD_t* handle) {
    return *static_cast<RemoteHdf5*>(const_cast<H5FD_t*>(handle));
}

template <class Result, class Step> Result reporting(Result on_failure, const Step& step) noexcept {
    try {
        return step();
    } catch (const SystemError& error) {
        note_failed_read(error.what());
    } catch (const std::exception&) {
        return on_failure;
    }
    return on_failure;
}

H5FD_class_t remote_driver() {
    H5FD_class_t driver{};
#if H5_VERSION_GE(1, 14, 0)
    driver.version = H5FD_CLASS_VERSION;
    driver.value = 400; // within the range for private use
#endif
    driver.name = "dicer-remote";
    driver.maxaddr = max_array_bytes;
    driver.fc_degree = H5F_CLOSE_WEAK;
    driver.open = [](const char* name, unsigned, hid_t, haddr_t) {
        return reporting<H5FD_t*>(nullptr, [&] {
            return new RemoteHdf5{{}, open_input_file(name)};
        });
    };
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

void use_remote_driver(const H5Id& file_access) {
    static const H5FD_class_t driver = remote_driver();
    static const hid_t id = H5FDregister(&driver);
    h5_checked(H5Pset_driver(file_access, id, nullptr), "it");
}

std::optional<int64_t> address_of_raw_read(size_t size, const std::function<herr_t()>& read) {
    watch = {.size = size};
    const herr_t result = read();
    const std::optional<int64_t> address = std::exchange(watch, std::nullopt)->address;
    return result < 0 ? std::nullopt : address;
}

} // namespace dicer::hdf5
