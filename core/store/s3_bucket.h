// S3's calls on one bucket. Any thread may make them.
#pragma once

#include "core/store/aws_settings.h"

#include <mutex>

namespace dicer {

struct ListedObject {
    std::string key;
    std::string version; // "SIZE ETAG"; empty for a folder, whose key ends in a slash
};

class Bucket {
public:
    using Query = std::map<std::string, std::string>; // sorted, as the signature needs

    explicit Bucket(std::string name);

    std::string url_of(const std::string& key) const { return "s3://" + join_keys(name_, key); }
    std::string http_url_of(const std::string& key);

    // With the key's URL, and the signer.
    HttpRequest addressed(HttpRequest request, const std::string& key, const Query& query = {});

    std::optional<StoredObject> open(const std::string& key);
    void put(const std::string& key, const StoredObject& body);
    // False if the server does not copy it, as S3 does not past 5 GiB.
    bool copy(const std::string& from, const std::string& to);
    void remove(const std::string& key);
    // Follows the pages for as long as `visit` returns true.
    void list(const std::string& prefix, bool is_recursive,
              const std::function<bool(const ListedObject&)>& visit);

    // Returns the upload's id.
    std::string begin_upload(const std::string& key);
    // Parts count from 1. Returns the part's tag.
    std::string put_part(const std::string& key, const std::string& id, int64_t number,
                         const StoredObject& body);
    void complete_upload(const std::string& key, const std::string& id,
                         const std::vector<std::string>& tags, int64_t size);
    // These two follow a failure or tidy up after one, so their own is not reported.
    void abort_upload(const std::string& key, const std::string& id, bool hurries) noexcept;
    void abort_uploads_below(const std::string& prefix) noexcept;

private:
    bool amend(const HttpRequest& request, const HttpResponse& failure);
    HttpResponse send(HttpRequest& request, const std::string& key, const Query& query);
    HttpResponse require(HttpRequest request, const std::string& key, const Query& query);

    std::string name_;
    std::mutex mutex_;
    AwsSettings settings_;
};

// The bucket of s3://BUCKET/KEY, which lasts as long as the process, and the key.
std::pair<Bucket&, std::string> locate_in_s3(const std::string& url);

} // namespace dicer
