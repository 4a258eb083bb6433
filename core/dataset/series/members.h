// From the files of a series, in their order, to one array.
#pragma once

#include "core/dataset/context.h"
#include "core/dataset/series/numbering.h"

#include <map>
#include <memory>
#include <set>
#include <string>
#include <vector>

namespace dicer {

// Opens the same array in each file.
struct MemberOpener {
    OpenOptions options;
    Context context;
    std::string first_path;
    std::shared_ptr<const Container> first;
    std::shared_ptr<const std::map<std::string, Dataset>> kept; // if set, they are all open

    // In any file but the first, what else it holds is noted as not covered.
    Dataset open(const std::string& path) const;
    // Stacking asks for each file several times, which a few need not pay for.
    void keep_open(const std::vector<std::string>& paths, Dataset first_member);
};

// The files of one OME-TIFF each describe them all.
bool is_one_dataset(const Description& first, const std::vector<std::string>& paths);

// Files that no pattern has arranged are stacked along one axis.
Dataset series_of(std::vector<std::string> paths, Arrangement arrangement,
                  const MemberOpener& opener);

// Each member's own inventory, once its arrays `ids` are proved. Adds the files that those are read
// from to `used`.
void take_members_inventory(const std::vector<std::string>& members,
                            const std::vector<std::string>& ids, const MemberOpener& opener,
                            std::set<Path>& used, Inventory& inventory);

} // namespace dicer
