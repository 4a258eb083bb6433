#include "core/store/store.h"

#include "core/array/text.h"

namespace dicer {

std::optional<Store::Place> Store::place_of(const std::string& key) const {
    const auto object = open(key);
    return object ? std::optional(Place{.file = name(key), .size = object->size}) : std::nullopt;
}

void Store::put(const std::string& key, ConstBytes bytes) const {
    const auto upload = create(key);
    upload->write_at(0, bytes);
    upload->finish();
}

std::optional<StoredObject> Store::probe(const std::string& key) const {
    try {
        return open(key);
    } catch (const AbsentOrForbidden&) {
        return std::nullopt;
    }
}

std::optional<std::string> Store::text(const std::string& key, int64_t most) const {
    const auto object = probe(key);
    if (!object) {
        return std::nullopt;
    }
    if (object->size > most) {
        fail("{} is past the limit of {} for metadata", name(key), size_text(most));
    }
    std::string text(static_cast<size_t>(object->size), '\0');
    object->read_at(0, std::as_writable_bytes(std::span(text)));
    return text;
}

std::string join_keys(const std::string& parent, const std::string& child) {
    return parent.empty() || child.empty() ? parent + child : parent + "/" + child;
}

} // namespace dicer
