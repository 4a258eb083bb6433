#include "core/job/remote_publication.h"

#include "core/job/progress_record.h"
#include "core/store/files.h"
#include "core/store/s3_bucket.h"
#include "core/system/interrupt.h"

#include <algorithm>

namespace dicer {
namespace {

bool has_root(const Store& store, const OutputFormat& format) {
    return std::ranges::any_of(
        format.root_files, [&](const std::string& name) { return store.open(name).has_value(); });
}

// A source may also be named by its bucket's web address.
void refuse_remote_overlap(Bucket& bucket, const std::string& key,
                           const std::vector<Description>& sources) {
    const auto as_folder = [](const std::string& url) {
        return (Path(split_query(url).first) / "").lexically_normal().string();
    };
    const std::array names{as_folder(bucket.url_of(key)), as_folder(bucket.http_url_of(key))};
    for (const Description& source : sources) {
        for_each_file(source, [&](const Path& file) {
            const std::string other = as_folder(file);
            if (is_url(file) && std::ranges::any_of(names, [&](const std::string& own) {
                    return other.starts_with(own) || own.starts_with(other);
                })) {
                fail("{} is, holds or is part of the source {}; choose another name",
                     bucket.url_of(key), file.string());
            }
        });
    }
}

class RemotePublication : public Publication {
public:
    RemotePublication(const std::string& url, const OutputFormat& format, const Policy& policy,
                      const Json& job)
        : format_(format), policy_(policy), bucket_(locate_in_s3(url).first),
          prefix_(locate_in_s3(url).second + "/"),
          is_resumable_(!policy.live && !job.at("source").is_null()) {
        place_ = {.path = url, .store = store_at(url), .is_live = policy.live};
        const Json recorded = policy.resume || policy.is_shared() ? read_job(store()) : Json();
        if (policy.finishes) {
            require_all_shares(store(), recorded);
        }
        if (!recorded.is_null()) {
            require_same_job(store(), recorded, job, policy);
        } else if (policy.share && has_root(store(), format)) {
            fail("{} exists, and shares cannot replace it, as they do not wait for each other; "
                 "remove it first",
                 url);
        } else if (!policy.share) {
            remove_below("");
        }
        if (!policy.share) {
            bucket_.abort_uploads_below(prefix_); // of a run that was killed
        }
        if (recorded.is_null()) {
            write_job(store(), job, policy);
        }
        kept_ = place_.resumes = policy.share || !recorded.is_null();
    }
    RemotePublication(const RemotePublication&) = delete;
    RemotePublication& operator=(const RemotePublication&) = delete;

    // An output that failed its check must not open.
    ~RemotePublication() override {
        try {
            if (!kept_) {
                remove_below("");
            } else if (!is_published_ && !policy_.share && !policy_.live && !has_lost_contact_) {
                remove_root();
            }
        } catch (const std::exception&) {
            return; // the error that led here is the one to report
        }
    }

    void keep() override { kept_ = true; }

    std::string keep_for_later() override {
        kept_ = has_lost_contact_ = true;
        return advice();
    }

    void publish() override {
        keep();
        store().flush();
        if (policy_.share) {
            store().put(share_key(*policy_.share, "done"), {});
            store().flush();
        } else {
            remove_below(std::string(progress_folder) + "/");
        }
        is_published_ = true;
    }

private:
    const Store& store() const { return *place_.store; }

    void remove_root() const {
        for (const std::string& name : format_.root_files) {
            bucket_.remove(prefix_ + name);
        }
    }

    void remove_below(const std::string& folder) const {
        // It shows whose the rest is, if this run is killed.
        const std::string marker = fmt::format("{}{}/removing", prefix_, progress_folder);
        if (folder.empty()) {
            remove_root();
            bucket_.put(marker, {});
            bucket_.remove(fmt::format("{}{}/job.json", prefix_, progress_folder));
        }
        // A server's listing may skip entries, so only an empty one ends this.
        for (std::vector<std::string> removed;;) {
            std::vector<std::string> keys;
            bucket_.list(prefix_ + folder, true, [&](const ListedObject& object) {
                if (!object.key.ends_with('/') && object.key != marker) {
                    keys.push_back(object.key.substr(prefix_.size()));
                }
                return keys.size() < 500;
            });
            if (keys.empty()) {
                break;
            }
            if (keys == removed) {
                throw SystemError(store().name(keys[0]) +
                                  ": the server still lists it after its removal");
            }
            std::ranges::for_each(keys, [&](const std::string& key) { store().remove(key); });
            store().flush();
            removed = std::move(keys);
        }
        bucket_.remove(marker);
    }

    std::string advice() const {
        if (policy_.reads_stream) {
            return fmt::format("{} is unfinished, and keeps the shards that were complete",
                               place_.path.string());
        }
        return fmt::format("{} is unfinished: run the same command {}", place_.path.string(),
                           policy_.is_shared() ? "again to go on"
                           : is_resumable_     ? "with --resume to go on"
                                               : "with --overwrite to start again");
    }

    const OutputFormat& format_;
    Policy policy_;
    Bucket& bucket_;
    std::string prefix_;
    bool is_resumable_;
    bool kept_ = true;
    bool has_lost_contact_ = false;
    bool is_published_ = false;
    OnInterrupt on_interrupt_{[this] { return advice(); }};
};

} // namespace

void check_remote_destination(const std::string& url, const OutputFormat& format,
                              const Policy& policy, const std::vector<Description>& sources) {
    if (!url.starts_with("s3://") || locate_in_s3(url).second.empty()) {
        fail("{}: an output is a path, or s3://BUCKET/NAME", url);
    }
    const auto [bucket, key] = locate_in_s3(url);
    refuse_remote_overlap(bucket, key, sources);
    if (const auto object = bucket.open(key); object && object->size > 0) {
        fail(
            "{} exists and is one file, not a {} output; remove it yourself or choose another name",
            url, format.name);
    }
    bool is_empty = true;
    bucket.list(key + "/", true,
                [&](const ListedObject& object) { return is_empty = object.key.ends_with('/'); });
    if (is_empty) {
        return;
    }
    const bool finished = is_finished_remotely(url, format);
    // With no working name, only a root or a progress folder shows that the files are a store's.
    const bool is_marked = finished || presence(Path(url) / progress_folder) == Presence::folder;
    if (!is_marked || !format.is_replaceable(url, finished)) {
        fail("{} exists and is not a {} output, so even --overwrite leaves it alone; remove it "
             "yourself or choose another name",
             url, format.name);
    }
    if (const Json job = read_job(*store_at(url));
        !job.is_null() && member(job, "source").is_null()) {
        fail(
            "{} is unfinished, and may hold frames of a stream, which cannot be read again; remove "
            "it yourself or choose another name",
            url);
    }
    if (policy.overwrite) {
        refuse_additions(url, format);
    } else if (!policy.resume && finished) {
        fail("{} already exists; {}", url, way_past(url, format, policy));
    } else if (!policy.resume && !policy.is_shared()) {
        fail("{} already exists, from a run that has not finished; add --resume to go on, or "
             "--overwrite to replace it",
             url);
    }
}

bool is_finished_remotely(const std::string& url, const OutputFormat& format) {
    const auto store = store_at(url);
    return has_root(*store, format) && read_job(*store).is_null();
}

std::unique_ptr<Publication> remote_publication(const std::string& url, const OutputFormat& format,
                                                const Policy& policy, const Json& job) {
    return std::make_unique<RemotePublication>(url, format, policy, job);
}

} // namespace dicer
