#pragma once

#include "core/store/store.h"

#include <functional>
#include <memory>
#include <optional>
#include <string>

namespace dicer {

using OpenKey =
    std::function<std::optional<StoredObject>(const Store& inner, const std::string& key)>;

// A remote store, for reading, whose keys `open` opens in its own way.
std::shared_ptr<const Store> store_view(std::shared_ptr<const Store> inner, OpenKey open);

} // namespace dicer
