#include "formats/hdf5/h5.h"

namespace dicer {
namespace {

constexpr hssize_t most_attribute_values = 1 << 20;

struct Attribute {
    H5Id id;
    H5Id type;
    size_t count = 0;
};

Attribute open_attribute(hid_t object, const char* name) {
    if (H5Aexists(object, name) <= 0) {
        return {};
    }
    const H5Id id(H5Aopen(object, name, H5P_DEFAULT), name);
    const hssize_t count = H5Sget_simple_extent_npoints(H5Id(H5Aget_space(id), name));
    return {id, H5Id(H5Aget_type(id), name),
            count > 0 && count <= most_attribute_values ? static_cast<size_t>(count) : 0};
}

} // namespace

std::unique_lock<std::recursive_mutex> lock_hdf5() {
    static std::recursive_mutex mutex;
    std::unique_lock lock(mutex);
    H5Eset_auto2(H5E_DEFAULT, nullptr, nullptr); // each thread has its own setting
    return lock;
}

std::string hdf5_message() {
    std::string message;
    const auto keep_first = [](unsigned, const H5E_error2_t* error, void* kept) -> herr_t {
        auto& text = *static_cast<std::string*>(kept);
        text = text.empty() && error->desc != nullptr ? error->desc : text;
        return 0;
    };
    H5Ewalk2(H5E_DEFAULT, H5E_WALK_UPWARD, keep_first, &message);
    std::erase(message, '\n');
    if (message.starts_with("bad version number")) {
        message += "; if a newer HDF5 wrote it, its h5repack can write an older format";
    }
    return message;
}

H5Id::H5Id(hid_t id, std::string_view what)
    : id_(new hid_t(h5_checked(id, what)), [](const hid_t* owned) {
          const auto lock = lock_hdf5();
          H5Idec_ref(*owned);
          delete owned;
      }) {}

std::vector<std::string> h5_strings(hid_t object, const char* name) {
    const Attribute attribute = open_attribute(object, name);
    if (attribute.count == 0 || H5Tget_class(attribute.type) != H5T_STRING) {
        return {};
    }
    std::vector<std::string> strings;
    if (H5Tis_variable_str(attribute.type) > 0) {
        std::vector<char*> pointers(attribute.count);
        h5_checked(H5Aread(attribute.id, attribute.type, pointers.data()), name);
        for (char* pointer : pointers) {
            strings.emplace_back(pointer == nullptr ? "" : pointer);
            H5free_memory(pointer);
        }
        return strings;
    }
    const size_t size = H5Tget_size(attribute.type);
    std::string all(size * attribute.count, '\0');
    h5_checked(H5Aread(attribute.id, attribute.type, all.data()), name);
    for (size_t at = 0; at < all.size(); at += size) {
        strings.push_back(all.substr(at, std::min(size, all.find('\0', at) - at)));
    }
    return strings;
}

std::vector<double> h5_numbers(hid_t object, const char* name) {
    const Attribute attribute = open_attribute(object, name);
    std::vector<double> numbers(attribute.count);
    if (numbers.empty() || H5Aread(attribute.id, H5T_NATIVE_DOUBLE, numbers.data()) < 0) {
        return {};
    }
    return numbers;
}

} // namespace dicer
