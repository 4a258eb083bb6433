#include "core/job/remote_output.h"

#include "core/job/progress_record.h"
#include "core/store/files.h"
#include "core/system/background.h"
#include "core/system/buffer.h"

#include <algorithm>

namespace dicer {
namespace {

constexpr int side_by_side_copies = 16;
constexpr size_t most_removed_at_once = 10000;

std::string progress_key(std::string_view name) {
    return fmt::format("{}/{}", progress_folder, name);
}

// It shows whose the other objects are, if the run is killed while there is no root.
std::string removal_mark() { return progress_key("removing"); }

} // namespace

RemoteOutput::RemoteOutput(const std::string& url, const OutputFormat& format)
    : url_(url), format_(&format), bucket_(&locate_in_s3(url).first),
      prefix_(locate_in_s3(url).second + "/"), store_(store_at(url)) {}

RemoteOutput RemoteOutput::successor() const {
    return {store_->name(progress_key("new")), *format_};
}

bool RemoteOutput::is_empty() const {
    bool has_none = true;
    bucket_->list(prefix_, true,
                  [&](const ListedObject& object) { return has_none = object.key.ends_with('/'); });
    return has_none;
}

bool RemoteOutput::has_root() const {
    return std::ranges::any_of(format_->root_files, [&](const std::string& name) {
        return store_->open(name).has_value();
    });
}

bool RemoteOutput::is_finished() const { return has_root() && read_job(*store_).is_null(); }

void RemoteOutput::abort_uploads() const { bucket_->abort_uploads_below(prefix_); }

void RemoteOutput::require_right_to_delete() const { bucket_->remove(prefix_ + removal_mark()); }

void RemoteOutput::withdraw_root() const {
    for (const std::string& name : format_->root_files) {
        try {
            bucket_->remove(prefix_ + name);
        } catch (const Forbidden&) {
            if (store_->open(name)) {
                bucket_->put(prefix_ + name, {}); // which no reader opens
            }
        }
    }
}

void RemoteOutput::end_progress() const {
    try {
        require_right_to_delete();
    } catch (const Forbidden&) {
        write_no_job(*store_);
        return;
    }
    remove_below(progress_key(""), Successor::goes);
}

void RemoteOutput::remove_all() const {
    remove_own(Successor::goes);
    bucket_->remove(prefix_ + removal_mark());
}

void RemoteOutput::remove_own(Successor successor) const {
    require_right_to_delete();
    bucket_->put(prefix_ + removal_mark(), {});
    for (const std::string& name : format_->root_files) {
        bucket_->remove(prefix_ + name);
    }
    bucket_->remove(prefix_ + progress_key("job.json"));
    remove_below("", successor);
}

void RemoteOutput::remove_below(const std::string& folder, Successor successor) const {
    // A server's listing may skip entries, so only an empty one ends this.
    for (std::vector<std::string> removed;;) {
        std::vector<std::string> keys;
        bucket_->list(prefix_ + folder, true, [&](const ListedObject& object) {
            const std::string key = object.key.substr(prefix_.size());
            const bool stays = key == removal_mark() || (successor == Successor::stays &&
                                                         key.starts_with(progress_key("new/")));
            if (!object.key.ends_with('/') && !stays) {
                keys.push_back(key);
            }
            return keys.size() < most_removed_at_once;
        });
        if (keys.empty()) {
            return;
        }
        if (keys == removed) {
            throw SystemError(store_->name(keys[0]) +
                              ": the server still lists it after its removal");
        }
        std::ranges::for_each(keys, [&](const std::string& key) { store_->remove(key); });
        store_->flush();
        removed = std::move(keys);
    }
}

void RemoteOutput::visit_below_root(const VisitObject& visit) const {
    bucket_->list(prefix_, true, [&](const ListedObject& object) {
        const std::string key = object.key.substr(prefix_.size());
        if (!object.key.ends_with('/') && !key.starts_with(progress_key("")) &&
            std::ranges::count(format_->root_files, key) == 0) {
            visit(key, object.version.substr(0, object.version.find(' ')));
        }
        return true;
    });
}

size_t RemoteOutput::listing_sum() const {
    size_t sum = 0;
    visit_below_root([&](const std::string& key, const std::string& size) {
        sum += std::hash<std::string>()(size + " " + key);
    });
    return sum;
}

void RemoteOutput::copy_from(const RemoteOutput& other, const std::string& key) const {
    if (bucket_->copy(other.prefix_ + key, prefix_ + key)) {
        return;
    }
    const auto object = other.store_->open(key);
    if (!object) {
        throw SystemError(other.store_->name(key) + " has vanished");
    }
    const auto upload = store_->create(key);
    Buffer buffer;
    for (int64_t at = 0; at < object->size; at += MiB / 2) {
        const Bytes part = buffer.reserve(std::min(MiB / 2, object->size - at));
        object->read_at(at, part);
        upload->write_at(at, part);
    }
    upload->finish();
}

void RemoteOutput::adopt_successor() const {
    const RemoteOutput next = successor();
    remove_own(Successor::stays);
    Background copiers(side_by_side_copies);
    next.visit_below_root([&](const std::string& key, const std::string& /*size*/) {
        copiers.add([this, &next, key] { copy_from(next, key); });
    });
    copiers.wait();
    store_->flush();
    if (listing_sum() != next.listing_sum()) {
        throw SystemError(fmt::format("{} is no whole copy of {}", url_, next.url_));
    }
    for (const std::string& name : format_->root_files) {
        if (next.store_->open(name)) {
            copy_from(next, name);
        }
    }
    store_->flush();
    next.remove_all();
    bucket_->remove(prefix_ + removal_mark());
}

} // namespace dicer
