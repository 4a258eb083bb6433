// The objects below one name in a bucket, as a publication removes and moves them.
#pragma once

#include "core/dataset/format.h"
#include "core/store/s3_bucket.h"

#include <functional>
#include <memory>
#include <string>

namespace dicer {

class RemoteOutput {
public:
    // `format` must outlive it.
    RemoteOutput(const std::string& url, const OutputFormat& format);

    const std::string& url() const { return url_; }
    const std::shared_ptr<const Store>& store() const { return store_; }
    // Where the output that will replace this one is built. No reader of this one looks there.
    RemoteOutput successor() const;

    bool is_empty() const;
    bool has_root() const;
    bool is_finished() const;

    // Those that a killed run has left.
    void abort_uploads() const;
    // Fails if nothing may be deleted here.
    void require_right_to_delete() const;
    // These two do without that right, if they must.
    void withdraw_root() const;
    void end_progress() const;
    // The root first.
    void remove_all() const;
    // Takes the place of what is here, the root last, and is then removed.
    void adopt_successor() const;

private:
    enum class Successor { goes, stays };
    using VisitObject = std::function<void(const std::string& key, const std::string& size)>;

    // All the output's own objects but its root.
    void visit_below_root(const VisitObject& visit) const;
    // Of their names and sizes.
    size_t listing_sum() const;
    void remove_own(Successor successor) const;
    void remove_below(const std::string& folder, Successor successor) const;
    void copy_from(const RemoteOutput& other, const std::string& key) const;

    std::string url_;
    const OutputFormat* format_;
    Bucket* bucket_;
    std::string prefix_;
    std::shared_ptr<const Store> store_;
};

} // namespace dicer
