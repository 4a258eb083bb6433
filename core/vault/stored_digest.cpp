#include "core/vault/stored_digest.h"

#include "core/array/value.h"
#include "core/dataset/inventory.h"
#include "core/store/opening_ahead.h"
#include "core/system/buffer.h"
#include "core/verify/window.h"

#include <algorithm>
#include <charconv>
#include <mutex>
#include <optional>
#include <vector>

namespace dicer {

void read_through(const StoredObject& object, const std::function<void(ConstBytes)>& take) {
    Buffer buffer;
    const Bytes room = buffer.reserve(std::clamp<int64_t>(object.size, 1, MiB));
    for (int64_t at = 0; at < object.size; at += std::ssize(room)) {
        const Bytes piece = room.first(std::min(std::ssize(room), object.size - at));
        object.read_at(at, piece);
        take(piece);
    }
}

std::string sha256_of(const StoredObject& object) {
    Sha256 hash;
    read_through(object, [&](ConstBytes bytes) { hash.update(bytes); });
    return hash.finish();
}

void DigestMaker::add(const std::string& key, const StoredObject& file) {
    Sha256 hash;
    hash.update(bytes_of({key.c_str(), key.size() + 1}));
    read_through(file, [&](ConstBytes bytes) { hash.update(bytes); });
    const std::string text = hash.finish();
    for (size_t n = 0; n < sum_.size(); ++n) {
        uint8_t value = 0;
        std::from_chars(&text[2 * n], &text[2 * n + 2], value, 16);
        sum_.at(n) ^= std::byte{value};
    }
    ++files_;
    bytes_ += file.size;
}

void DigestMaker::add(const DigestMaker& more) {
    std::ranges::transform(sum_, more.sum_, sum_.begin(), std::bit_xor());
    files_ += more.files_;
    bytes_ += more.bytes_;
}

StoredDigest DigestMaker::digest() const {
    return {.hash = hex_text(sum_), .files = files_, .bytes = bytes_};
}

bool is_vault_litter(const Path& path) {
    return is_litter(path) || path.filename().native().starts_with("._");
}

StoredDigest digest_of(const Store& output, int threads) {
    constexpr size_t most_listed = 4096;
    DigestMaker all;
    std::mutex mutex;
    std::vector<std::string> keys;
    std::optional<OpeningAhead> ahead;
    const auto add_file = [&](int64_t number) {
        const auto held = ahead->reach(number);
        DigestMaker own;
        if (const auto file = output.open(keys[number])) {
            own.add(keys[number], *file);
        }
        const std::scoped_lock lock(mutex);
        all.add(own);
    };
    const auto add_listed = [&] {
        ahead.emplace(output.is_remote() ? std::ssize(keys) : 0,
                      [&](int64_t number) { return output.open_ahead(keys[number], {}); });
        share_out(std::ssize(keys), threads, [&] { return add_file; });
        keys.clear();
    };
    if (is_url(output.name("")) || std::filesystem::is_directory(output.name(""))) {
        output.list([&](const std::string& key) {
            if (!is_vault_litter(key)) {
                keys.push_back(key);
            }
            if (keys.size() == most_listed) {
                add_listed();
            }
        });
    }
    add_listed();
    return all.digest();
}

} // namespace dicer
