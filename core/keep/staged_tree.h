#pragma once

#include "core/keep/rebuilding.h"
#include "core/system/interrupt.h"

#include <vector>

namespace dicer {

// Files on their way into a folder. They wait under other names in a hidden folder within it, which
// goes when this does, and none ever takes the place of anything.
class StagedTree : public Rebuilt {
public:
    // Fails if the folder has any of `top_names`. A later run with the same `id`, which is a hash
    // in hex, clears what a killed one left.
    StagedTree(Path folder, const std::vector<std::string>& top_names, const std::string& id);
    StagedTree(const StagedTree&) = delete;
    StagedTree& operator=(const StagedTree&) = delete;
    ~StagedTree() override;

    void begin(const Listed& listed) override;
    void take(ConstBytes bytes) override;
    void omit(int64_t size) override;
    void end_file() override;

    void publish();

private:
    Path staged_top(size_t number) const;

    Path folder_;
    Path stage_;
    std::optional<File> lock_;
    std::vector<std::string> top_names_;
    std::vector<Listed> folders_; // they get their times and modes last
    int64_t file_count_ = 0;
    bool is_published_ = false;
    // The file that is being written.
    Listed listed_;
    Path place_;
    std::optional<File> file_;
    int64_t position_ = 0;
    std::optional<OnInterrupt> on_interrupt_;
};

} // namespace dicer
