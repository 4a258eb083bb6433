#include "formats/zarr/named_nodes.h"

#include "core/array/text.h"
#include "formats/zarr/ome_metadata.h"
#include "formats/zarr/zarr_json.h"
#include "formats/zarr/zarr_tree.h"

#include <algorithm>
#include <set>

namespace dicer::zarr {
namespace {

// Against a server that answers for any name.
constexpr int most_numbered_images = 100000;

class NameFinder {
public:
    NameFinder(const Store& store, const std::string& group, const Json& node)
        : store_(store), group_(group), node_(node),
          is_version2_(member(node, "zarr_format") == 2) {}

    std::vector<std::string> find() {
        const Json& ome = ome_of(node_);
        add_listed(member(ome, "labels"));
        add_listed(member(member(node_, "attributes"), "tables"));
        if (is_image(node_) && !ome.contains("image-label")) {
            add_if_group("labels");
        }
        if (ome.contains("bioformats2raw.layout") && !ome.contains("plate")) {
            add_listed(member(ome_of(read_node(store_, join_keys(group_, "OME"))), "series"));
            for (int n = 0; n < most_numbered_images && add_if_group(std::to_string(n)); ++n) {
            }
        }
        add_consolidated();
        std::vector<std::string> paths(paths_.begin(), paths_.end());
        std::ranges::sort(paths, naturally_before);
        return paths;
    }

private:
    void add(const std::string& name) { paths_.insert(join_keys(group_, checked_key(name))); }

    void add_listed(const Json& names) {
        for (const Json& name : names.is_array() ? names : Json::array()) {
            if (name.is_string()) {
                add(name);
            }
        }
    }

    bool add_if_group(const std::string& name) {
        const std::string file = join_keys(name, is_version2_ ? ".zgroup" : "zarr.json");
        const bool exists = store_.probe(join_keys(group_, file)).has_value();
        if (exists) {
            add(name);
        }
        return exists;
    }

    // Only the names are taken from it, since it may be older than the nodes.
    void add_consolidated() {
        for (const auto& [name, node] :
             member(member(node_, "consolidated_metadata"), "metadata").items()) {
            add(name);
        }
        const auto text = is_version2_ && group_.empty() && !is_image(node_)
                              ? store_.text(".zmetadata", max_metadata_bytes)
                              : std::nullopt;
        const Json consolidated = text ? parse_json(*text) : Json();
        for (const auto& [file, contents] : member(consolidated, "metadata").items()) {
            if (const Path path = file; path.has_parent_path() && path.filename() != ".zattrs") {
                add(path.parent_path());
            }
        }
    }

    const Store& store_;
    const std::string& group_;
    const Json& node_;
    bool is_version2_;
    std::set<std::string> paths_;
};

} // namespace

std::vector<std::string> named_below(const Store& store, const std::string& group,
                                     const Json& node) {
    return NameFinder(store, group, node).find();
}

} // namespace dicer::zarr
