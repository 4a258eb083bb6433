// The files of one copy or output, on their way back.
#pragma once

#include "core/readback/holding.h"
#include "core/readback/restored_tree.h"

#include <string>
#include <vector>

namespace dicer {

struct ReturningFile {
    HeldFile held; // under the path that it gets
    Path waiting;  // set once it is whole, and has its hash
    std::string problem;
    bool is_there = false; // already

    bool is_settled() const { return is_there || !waiting.empty() || !problem.empty(); }
};

// Gives each of the files that is not settled a waiting place or a problem.
// Where part of a set is damaged, the others of it still come back. Fails if there is too little
// memory, or the vault cannot be read; calling it again goes on from there.
void stage_files(std::vector<ReturningFile>& files, const std::string& vault,
                 const std::string& stored, const RestoredTree& tree, const Context& context,
                 Progress& progress);

} // namespace dicer
