// S3 has no rename and no locks, so things are written under their names.
#include "core/archive/site.h"
#include "core/store/s3_bucket.h"
#include "core/system/once.h"
#include "core/vault/end_mark.h"
#include "core/vault/manifest.h"

#include <functional>
#include <set>
#include <string>
#include <vector>

namespace dicer {
namespace {

class RemoteSite : public Site {
public:
    explicit RemoteSite(const std::string& url) {
        name_ = url;
        store_ = store_at(url);
    }

    std::vector<FolderEntry> entries(const std::string& folder) const override {
        std::vector<FolderEntry> found = entries_in(store_->name(folder));
        // Some servers go on listing a folder whose last key has gone.
        std::erase_if(found, [&](const FolderEntry& entry) {
            const std::string key = join_keys(folder, entry.name);
            return entry.is_folder && cleared_.contains(key) && !has(key);
        });
        return found;
    }

    bool has(const std::string& stored) const override {
        if (!all_files_in(store_->name(stored), [](const Path&) { return false; })) {
            return true;
        }
        const auto object = store_->probe(stored);
        return object && object->size > 0; // an empty one may stand for a folder
    }

    void lock(const std::optional<Share>& /*share*/) override {}
    void begin_work(const std::string& /*tag*/) override {}
    bool may_remove() const override { return may_remove_(); }

    void end_work() override {
        if (may_remove()) {
            remove_below(vault_work_key);
        } else {
            set_end_mark(*store_, true);
        }
    }

    Path spill_folder() const override { return std::filesystem::temp_directory_path(); }

    Staged place_for(const std::string& target) override {
        return {.target = target, .path = store_->name(target)};
    }

    Staged stage(const std::string& target, std::shared_ptr<const MemoryStore> files) override {
        return {.target = target, .held = std::move(files)};
    }

    // The journal has announced it, and removes it.
    void discard(const Staged& /*staged*/) const override {}

    void remove_remains(const std::string& target) const override {
        const auto [bucket, key] = locate_in_s3(store_->name(target));
        bucket.abort_uploads_below(key + "/");
        if (!entries(target).empty()) {
            remove_below(target);
            cleared_.insert(target);
        } else if (store_->open(target)) {
            store_->remove(target);
        }
    }

    void secure(std::span<const Staged> /*staged*/) const override {}

    // An output opens only once it is whole: the files at its root go last.
    std::vector<bool> publish(std::span<const Staged> staged,
                              const std::vector<std::string>& /*folders*/) const override {
        for (const bool at_root : {false, true}) {
            for (const Staged& each : staged) {
                if (each.held) {
                    send(each, at_root);
                }
            }
            store_->flush();
        }
        std::vector<bool> all(staged.size(), true);
        return all;
    }

    void replace(const Staged& /*staged*/) const override {}

private:
    void send(const Staged& staged, bool at_root) const {
        for (const auto& [key, bytes] : staged.held->files()) {
            if (folder_part(key).empty() == at_root) {
                store_->put(join_keys(staged.target, key), *bytes);
            }
        }
    }

    void remove_below(const std::string& folder) const {
        std::vector<std::string> keys;
        store_at(store_->name(folder))->list([&](const std::string& key) { keys.push_back(key); });
        for (const std::string& key : keys) {
            store_->remove(join_keys(folder, key));
        }
        store_->flush();
    }

    // Not through the store, which takes no more work after a failure.
    bool try_to_remove() const {
        const auto [bucket, key] = locate_in_s3(store_->name(end_mark_key()));
        try {
            bucket.remove(key);
            return true;
        } catch (const Forbidden&) {
            return false;
        }
    }

    std::function<bool()> may_remove_ = made_on_demand([this] { return try_to_remove(); });
    mutable std::set<std::string> cleared_; // only while no other thread runs
};

} // namespace

std::unique_ptr<Site> remote_site(const std::string& url) {
    if (!url.starts_with("s3://")) {
        fail("{}: a vault is a folder, or s3://BUCKET/NAME", url);
    }
    return std::make_unique<RemoteSite>(url);
}

} // namespace dicer
