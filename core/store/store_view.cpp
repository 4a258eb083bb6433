#include "core/store/store_view.h"

#include <utility>

namespace dicer {
namespace {

class StoreView : public Store {
public:
    StoreView(std::shared_ptr<const Store> inner, OpenKey open)
        : inner_(std::move(inner)), open_(std::move(open)) {}

    std::optional<StoredObject> open(const std::string& key) const override {
        return open_(*inner_, key);
    }
    std::shared_ptr<Fetch> open_ahead(const std::string& key, FirstBytes first) const override {
        return inner_->open_ahead(key, first);
    }
    bool is_remote() const override { return inner_->is_remote(); }
    bool can_list() const override { return inner_->can_list(); }
    std::vector<std::string> folders(const std::string& key) const override {
        return inner_->folders(key);
    }
    bool list(const std::function<void(const std::string& key)>& visit) const override {
        return inner_->list(visit);
    }
    std::string name(const std::string& key) const override { return inner_->name(key); }

private:
    std::shared_ptr<const Store> inner_;
    OpenKey open_;
};

} // namespace

std::shared_ptr<const Store> store_view(std::shared_ptr<const Store> inner, OpenKey open) {
    return std::make_shared<StoreView>(std::move(inner), std::move(open));
}

} // namespace dicer
