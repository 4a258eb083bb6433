#include "core/keep/staged_tree.h"

#include "core/keep/restored_names.h"

#include <sys/stat.h>

namespace dicer {
namespace {

constexpr const char* growing_name = "file.partial";

} // namespace

StagedTree::StagedTree(Path folder, const std::vector<std::string>& top_names,
                       const std::string& id)
    : folder_(std::move(folder)),
      stage_(folder_ / fmt::format(".dicer-restore-{}.partial", id.substr(0, 16))) {
    for (const std::string& name : top_names) {
        refuse_taken_name(folder_ / name);
    }
    const auto unbroken = hold_off_interrupts();
    create_directories(folder_);
    if (is_directory(symlink_status(stage_))) {
        const File abandoned = locked_folder(stage_);
        remove_all(stage_);
    }
    if (mkdir(stage_.c_str(), S_IRWXU) != 0) {
        fail_on_errno(stage_.string(), "create");
    }
    lock_ = locked_folder(stage_);
    on_interrupt_.emplace([this] {
        std::error_code ignored;
        remove_all(stage_, ignored);
        return is_published_ ? "all was restored" : "nothing was restored";
    });
}

StagedTree::~StagedTree() {
    on_interrupt_.reset();
    file_.reset();
    std::error_code ignored;
    remove_all(stage_, ignored);
}

Path StagedTree::staged_top(size_t number) const {
    return stage_ / fmt::format("{}.partial", number);
}

// Every call here fails if its name is taken, so a folder that was made is one, and not a link.
void StagedTree::begin(const Listed& listed) {
    const auto unbroken = hold_off_interrupts();
    const size_t slash = listed.name.find('/');
    if (slash == std::string::npos) {
        top_names_.push_back(listed.name);
    }
    place_ = staged_top(top_names_.size() - 1);
    if (slash != std::string::npos) {
        place_ += listed.name.substr(slash);
    }
    if (listed.kind == Listed::Kind::file) {
        listed_ = listed;
        position_ = 0;
        file_ = File::create(stage_ / growing_name);
    } else if (listed.kind == Listed::Kind::link) {
        create_symlink(listed.target, place_);
        set_time_and_mode(place_, listed);
    } else if (mkdir(place_.c_str(), ACCESSPERMS) == 0) {
        folders_.push_back(listed);
    } else {
        fail_on_errno((folder_ / listed.name).string(), "create");
    }
}

void StagedTree::take(ConstBytes bytes) {
    file_->write_behind(position_, bytes);
    position_ += std::ssize(bytes);
}

void StagedTree::omit(int64_t size) {
    position_ += size;
    file_->resize(position_);
    listed_.modified.reset(); // or a backup tool would take it for the original
}

void StagedTree::end_file() {
    set_time_and_mode(stage_ / growing_name, listed_);
    if (++file_count_ <= most_synced_files) {
        file_->sync();
    }
    file_->close();
    file_.reset();
    const auto unbroken = hold_off_interrupts();
    rename_to_new_name(stage_ / growing_name, place_);
}

void StagedTree::publish() {
    if (file_count_ > most_synced_files || !folders_.empty()) {
        sync_file_system(*lock_);
    }
    const auto unbroken = hold_off_interrupts();
    size_t moved = 0;
    try {
        for (; moved < top_names_.size(); ++moved) {
            rename_to_new_name(staged_top(moved), folder_ / top_names_[moved]);
        }
    } catch (...) { // a part of a series would pass for a shorter one
        for (std::error_code ignored; moved-- > 0;) {
            rename(folder_ / top_names_[moved], staged_top(moved), ignored);
        }
        throw;
    }
    is_published_ = true;
    for (auto folder = folders_.rbegin(); folder != folders_.rend(); ++folder) {
        set_time_and_mode(folder_ / folder->name, *folder);
    }
    File::open(folder_).sync();
}

} // namespace dicer
