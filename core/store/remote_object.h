// Objects by their URL, read by ranges.
#pragma once

#include "core/store/store.h"

#include <functional>
#include <memory>
#include <optional>
#include <string>

namespace dicer {

// How long an opened object, and what its server has said of it, is relied on.
enum class Reliance {
    while_open, // for what an output may change
    recent,     // for what is opened again and again, as when a source's format is sought
    for_good,   // that too; and it is an error if it has changed when it is opened much later
};

// Empty if there is no such object. While it is open, opening it again takes no request.
std::optional<StoredObject> open_remote(const std::string& url, Reliance reliance);
// As `Store::open_ahead`.
std::shared_ptr<Fetch> open_remote_ahead(const std::string& url, FirstBytes first);
// After this process has written or removed it.
void forget_remote(const std::string& url);

// Opens the objects of one store. Within a folder that is forbidden as a whole, absent keys are
// refused too, so it is the store's root that shows whether a refusal may mean absence.
class StoreOpener {
public:
    // `absent_url` names a key at the root that nobody has.
    explicit StoreOpener(const std::string& absent_url);

    std::optional<StoredObject> open(const std::string& url, Reliance reliance) const;

private:
    std::function<bool()> tells_absence_;
};

inline constexpr const char* no_such_key = ".no-such-key";

// It cannot be listed.
std::shared_ptr<const Store> http_store(const std::string& url);

} // namespace dicer
