#include "core/store/http.h"
#include "core/store/remote_object.h"

namespace dicer {
namespace {

std::string without_last_slashes(const std::string& url) {
    return url.substr(0, url.find_last_not_of('/') + 1);
}

class HttpStore : public Store {
public:
    explicit HttpStore(const std::string& url)
        : url_(without_last_slashes(split_query(url).first)), query_(split_query(url).second),
          opener_(join_keys(url_, no_such_key) + query_) {}

    // Metadata is asked for several times, and no output is written here.
    std::optional<StoredObject> open(const std::string& key) const override {
        const bool is_metadata =
            key.ends_with(".json") || Path(key).filename().string().starts_with('.');
        return opener_.open(name(key) + query_,
                            is_metadata ? Reliance::recent : Reliance::while_open);
    }
    std::shared_ptr<Fetch> open_ahead(const std::string& key, FirstBytes first) const override {
        return open_remote_ahead(name(key) + query_, first);
    }
    bool is_remote() const override { return true; }
    bool can_list() const override { return false; }
    std::vector<std::string> folders(const std::string& /*key*/) const override { return {}; }
    std::string name(const std::string& key) const override {
        return join_keys(url_, url_encoded(key, true));
    }

private:
    std::string url_;
    std::string query_;
    StoreOpener opener_;
};

} // namespace

std::shared_ptr<const Store> http_store(const std::string& url) {
    return std::make_shared<HttpStore>(url);
}

} // namespace dicer
