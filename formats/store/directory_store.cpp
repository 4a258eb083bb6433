#include "formats/store/store.h"

#include <algorithm>

namespace dicer {
namespace {

class DirectoryStore : public Store {
public:
    explicit DirectoryStore(Path root) : root_(std::move(root)) {}

    std::optional<StoredObject> open(const std::string& key) const override {
        auto found = File::open_if_present(root_ / key);
        if (!found) {
            return std::nullopt;
        }
        const auto file = std::make_shared<const File>(std::move(*found));
        return StoredObject{file->size(),
                            [file](int64_t offset, Bytes out) { file->read_at(offset, out); }};
    }

    std::vector<std::string> folders(const std::string& key) const override {
        std::vector<std::string> names;
        for (const auto& entry : std::filesystem::directory_iterator(root_ / key)) {
            if (entry.is_directory()) {
                names.push_back(entry.path().filename());
            }
        }
        std::ranges::sort(names);
        return names;
    }

    std::string name(const std::string& key) const override {
        return key.empty() ? root_ : root_ / key;
    }

private:
    Path root_;
};

} // namespace

std::shared_ptr<const Store> directory_store(const Path& root) {
    return std::make_shared<DirectoryStore>(root);
}

std::string join_keys(const std::string& parent, const std::string& child) {
    return parent.empty() || child.empty() ? parent + child : parent + "/" + child;
}

} // namespace dicer
