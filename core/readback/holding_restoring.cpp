#include "core/readback/holding_restoring.h"

#include "core/keep/rebuilding.h"
#include "core/store/files.h"
#include "core/store/opening_ahead.h"

#include <algorithm>
#include <deque>
#include <map>

namespace dicer {
namespace {

using ReturningFiles = std::vector<ReturningFile*>;

// Each reads a set's whole index.
constexpr int most_rebuilds = 128;

// Writes the bytes of one stored file to all that want them, which are several if versions differ
// only in their times. It removes them unless they are finished.
class WaitingFiles {
public:
    WaitingFiles(ReturningFiles files, const RestoredTree& tree) : files_(std::move(files)) {
        for (size_t n = 0; n < files_.size(); ++n) {
            written_.push_back(File::create(tree.new_waiting_place()));
        }
    }
    WaitingFiles(const WaitingFiles&) = delete;
    WaitingFiles& operator=(const WaitingFiles&) = delete;
    ~WaitingFiles() {
        for (std::error_code ignored; const File& file : written_) {
            std::filesystem::remove(file.name(), ignored);
        }
    }

    void take(ConstBytes bytes) {
        for (const File& file : written_) {
            file.write_behind(size_, bytes);
        }
        size_ += std::ssize(bytes);
    }

    void omit(int64_t size) {
        size_ += size;
        for (const File& file : written_) {
            file.resize(size_);
        }
    }

    void finish() {
        std::ranges::for_each(written_, &File::close);
        for (size_t n = 0; n < files_.size(); ++n) {
            files_[n]->waiting = written_[n].name();
        }
        written_.clear();
    }

private:
    ReturningFiles files_;
    std::vector<File> written_;
    int64_t size_ = 0;
};

void stage_copy(ReturningFile& file, const std::string& vault, const std::string& stored,
                const RestoredTree& tree) {
    WaitingFiles waiting({&file}, tree);
    read_copy(*store_at(vault), stored, file.held, [&](ConstBytes bytes) { waiting.take(bytes); });
    waiting.finish();
}

class WantedMembers : public Rebuilt {
public:
    WantedMembers(const ReturningFiles& files, const RestoredTree& tree) : tree_(tree) {
        for (ReturningFile* file : files) {
            members_[file->held.member].push_back(file);
        }
    }

    bool wants(const Listed& listed) const override { return members_.contains(listed.name); }
    void begin(const Listed& listed) override { waiting_.emplace(members_.at(listed.name), tree_); }
    void take(ConstBytes bytes) override { waiting_->take(bytes); }
    void omit(int64_t size) override { waiting_->omit(size); }
    void end_file() override { waiting_->finish(); }

private:
    const RestoredTree& tree_;
    std::map<std::string, ReturningFiles> members_;
    std::optional<WaitingFiles> waiting_;
};

void drop_settled(ReturningFiles& files) {
    std::erase_if(files, std::mem_fn(&ReturningFile::is_settled));
}

// Damage is not told by file, so what has failed is tried again in halves.
void rebuild_members(const HeldOutput& output, ReturningFiles all, const RestoredTree& tree,
                     const Resources& resources, Progress& progress) {
    std::deque<ReturningFiles> tries{std::move(all)};
    for (int count = 1; !tries.empty(); tries.pop_front()) {
        ReturningFiles files = std::move(tries.front());
        try {
            WantedMembers members(files, tree);
            rebuild(output.container, output.rest, members, resources, progress);
        } catch (const Damage& damage) {
            const bool was_alone = files.size() == 1;
            drop_settled(files);
            if (was_alone || count >= most_rebuilds) {
                for (ReturningFile* file : files) {
                    file->problem = damage.what();
                }
                continue;
            }
            const auto middle = files.begin() + std::ssize(files) / 2;
            for (ReturningFiles half :
                 {ReturningFiles(files.begin(), middle), ReturningFiles(middle, files.end())}) {
                if (!half.empty()) {
                    tries.push_back(std::move(half));
                    ++count;
                }
            }
        }
    }
}

} // namespace

void stage_files(std::vector<ReturningFile>& files, const std::string& vault,
                 const std::string& stored, const RestoredTree& tree, const Context& context,
                 Progress& progress) {
    ReturningFiles left(files.size());
    std::ranges::transform(files, left.begin(), [](ReturningFile& file) { return &file; });
    drop_settled(left);
    if (left.empty()) {
        return;
    }
    if (left[0]->held.member.empty()) {
        return stage_copy(*left[0], vault, stored, tree);
    }
    const auto held = open_folder_ahead(entry_of(vault, stored));
    const HeldOutput output = open_held_output(vault, stored, context);
    for (ReturningFile* file : left) {
        file->problem = output.disagreement(file->held);
    }
    drop_settled(left);
    Resources resources = context.resources_left();
    resources.spill_folder = tree.stage();
    rebuild_members(output, std::move(left), tree, resources, progress);
}

} // namespace dicer
