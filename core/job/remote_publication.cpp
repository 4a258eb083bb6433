#include "core/job/remote_publication.h"

#include "core/job/progress_record.h"
#include "core/job/remote_output.h"
#include "core/store/files.h"
#include "core/store/s3_bucket.h"
#include "core/system/interrupt.h"

#include <algorithm>

namespace dicer {
namespace {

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

// A finished output stays as it is until its successor is whole. So does a whole successor, if a
// run has ended between the two. A live output is for watching, and must be in its place.
bool builds_successor(const RemoteOutput& output, const Policy& policy) {
    if (policy.live || policy.is_shared() || !(policy.overwrite || policy.resume)) {
        return false;
    }
    return output.is_finished() ||
           (policy.resume && !read_job(*output.successor().store()).is_null());
}

void refuse_to_lose_stream(const RemoteOutput& successor) {
    if (const Json job = read_job(*successor.store());
        !job.is_null() && member(job, "source").is_null()) {
        fail("{} may hold frames of a stream, which cannot be read again; save or remove it "
             "yourself",
             successor.url());
    }
}

class RemotePublication : public Publication {
public:
    RemotePublication(const std::string& url, const OutputFormat& format, const Policy& policy,
                      const Json& job)
        : policy_(policy), destination_(url, format),
          replaces_(builds_successor(destination_, policy)),
          working_(replaces_ ? destination_.successor() : destination_),
          is_resumable_(!policy.live && !job.at("source").is_null()) {
        place_ = {.path = working_.url(), .store = working_.store(), .is_live = policy.live};
        if (policy.overwrite) {
            refuse_to_lose_stream(destination_.successor());
        }
        if (replaces_) {
            destination_.require_right_to_delete(); // now, and not after all the work
        }
        const Json recorded = policy.resume || policy.is_shared() ? read_job(store()) : Json();
        if (policy.finishes) {
            require_all_shares(store(), recorded);
        }
        if (!recorded.is_null()) {
            require_same_job(store(), recorded, job, policy);
        } else if (policy.share && working_.has_root()) {
            fail("{} exists, and shares cannot replace it, as they do not wait for each other; "
                 "remove it first",
                 url);
        } else if (!policy.share && !working_.is_empty()) {
            working_.remove_all();
        }
        if (!policy.share) {
            destination_.abort_uploads();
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
                working_.remove_all();
            } else if (!is_published_ && !policy_.share && !policy_.live && !has_lost_contact_) {
                working_.withdraw_root();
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
        } else if (replaces_) {
            is_published_ = true; // from here on it may be the only copy
            destination_.adopt_successor();
        } else {
            destination_.end_progress();
        }
        is_published_ = true;
    }

private:
    const Store& store() const { return *place_.store; }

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

    Policy policy_;
    RemoteOutput destination_;
    bool replaces_;
    RemoteOutput working_;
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
    if (RemoteOutput(url, format).is_empty()) {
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
    return RemoteOutput(url, format).is_finished();
}

std::unique_ptr<Publication> remote_publication(const std::string& url, const OutputFormat& format,
                                                const Policy& policy, const Json& job) {
    return std::make_unique<RemotePublication>(url, format, policy, job);
}

} // namespace dicer
