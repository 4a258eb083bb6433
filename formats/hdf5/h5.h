// The few things that every use of the HDF5 library needs.
#pragma once

#include "core/array/error.h"
#include "core/array/shape.h"
#include "core/dataset/json.h"
#include "core/system/file.h"

#include <hdf5.h>

#include <memory>
#include <mutex>

namespace dicer::hdf5 {

// The library is not safe across threads in every build, so each call is made under this lock.
std::unique_lock<std::recursive_mutex> lock_hdf5();

// The innermost message of the library's last error.
std::string hdf5_message();

// For a driver, which cannot throw through the library.
void note_failed_read(const std::string& message);
// Fails if the last call did because the disk or the network has, which says nothing of the file.
void fail_if_unreadable();

// Any other failed call is damage; `what` says what could not be read.
template <class Result> Result h5_checked(Result result, std::string_view what) {
    if (result < 0) {
        fail_if_unreadable();
        damaged("cannot read {} ({})", what, hdf5_message());
    }
    return result;
}

// Shares an identifier of any kind, and closes it with its last copy.
class H5Id {
public:
    H5Id() = default;
    H5Id(hid_t id, std::string_view what);

    operator hid_t() const {
        return *id_;
    } // NOLINT(google-explicit-constructor): as the C API takes it

    // For a file, whose last writes may fail here. Returns what the library does.
    herr_t close();

private:
    std::shared_ptr<hid_t> id_;
};

// The strings or numbers of an attribute; empty if it is absent or of another kind.
std::vector<std::string> h5_strings(hid_t object, const char* name);
std::vector<double> h5_numbers(hid_t object, const char* name);
// One string, which Imaris stores as an array of characters.
std::string h5_string(hid_t object, const char* name);
std::vector<std::string> h5_attribute_names(hid_t object);
// Strings and numbers as they are, records as their bytes in hex, and no references.
Json h5_attributes(hid_t object);
// Null unless dicer wrote the object.
Json h5_record(hid_t object);

// Whether the path leads to an object, which a broken link does not.
bool h5_exists(hid_t group, const std::string& path);
H5Id h5_open(hid_t group, const std::string& path);
std::vector<std::string> h5_children(hid_t group);
// The numbers of a small dataset; empty for any other object.
std::vector<double> h5_values(hid_t object);
// The strings of a small dataset; empty if it holds none.
std::vector<std::string> h5_texts(hid_t dataset);

// Calls a function of the library that reports a string's length and then fills a buffer.
template <class Call> std::string h5_text(const Call& call) {
    std::string text(static_cast<size_t>(h5_checked(call(nullptr, 0), "a name")), '\0');
    call(text.data(), text.size() + 1);
    return text;
}

} // namespace dicer::hdf5
