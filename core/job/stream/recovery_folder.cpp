#include "core/job/stream/recovery_folder.h"

#include "core/job/publication.h"
#include "core/job/stream/chunk_log.h"
#include "core/store/files.h"

#include <fcntl.h>
#include <sys/stat.h>

#include <algorithm>
#include <utility>
#include <vector>

namespace dicer {
namespace {

constexpr const char* record_file = "record.json";
constexpr const char* finished_file = "finished.json";
constexpr const char* reserve_file = "reserve";
// The reserve must not be what fills the disk.
constexpr uintmax_t reserve_share = 8;

uint64_t inode_of(const Path& path) {
    struct stat status {};
    return lstat(path.c_str(), &status) == 0 ? status.st_ino : 0;
}

bool has_contents(const Path& file) {
    std::error_code absent;
    const uintmax_t size = file_size(file, absent);
    return !absent && size > 0;
}

// Of a run that was killed as it made or removed the folder. Anything else stays in the way.
void remove_bare_folder(const Path& folder) {
    std::error_code ignored;
    for (const std::string& name : {record_file + std::string(".partial"), {finished_file}}) {
        remove(folder / name, ignored);
    }
    remove(folder, ignored);
}

} // namespace

Path recovery_folder_of(const std::string& destination) {
    std::string name = destination;
    if (const size_t field = name.find('{');
        field != std::string::npos && !is_directory(folder_of(name))) {
        std::replace(name.begin() + static_cast<ptrdiff_t>(field), name.end(), '/', '_');
    }
    return name + ".recovery";
}

bool has_recovery_folder(const std::string& destination) {
    std::error_code absent;
    return !is_url(destination) && exists(recovery_folder_of(destination) / record_file, absent);
}

std::string recovery_advice(const std::string& destination) {
    const bool is_plain = destination.find_first_of(" {}*?$&;()") == std::string::npos;
    return fmt::format(
        "`dicer recover {1}{0}{1}` makes a valid output of the frames that were kept", destination,
        is_plain ? "" : "'");
}

RecoveryFolder::RecoveryFolder(std::string destination, StreamRecord record, bool syncs)
    : destination_(std::move(destination)), path_(recovery_folder_of(destination_)),
      record_(std::move(record)) {
    const auto unbroken = hold_off_interrupts();
    if (!has_recovery_folder(destination_)) {
        remove_bare_folder(path_);
    }
    if (!create_directory(path_)) {
        fail("{} is in the way; remove it or choose another name", path_.string());
    }
    lock_ = locked_output(path_);
    try {
        directory_store(path_, syncs)->put(record_file, bytes_of(stream_record_text(record_)));
    } catch (...) {
        remove_bare_folder(path_);
        throw;
    }
    is_own_ = true;
    on_interrupt_.emplace([this] {
        free_reserve();
        return recovery_advice(destination_);
    });
}

RecoveryFolder::RecoveryFolder(std::string destination)
    : destination_(std::move(destination)), path_(recovery_folder_of(destination_)),
      lock_(locked_output(path_)) {
    const auto text = directory_store(path_)->text(record_file, max_metadata_bytes);
    record_ = parse_stream_record(text.value_or(""), path_ / record_file);
}

RecoveryFolder::~RecoveryFolder() {
    on_interrupt_.reset();
    try {
        if (is_own_ && holds_frames()) {
            free_reserve();
        } else if (is_own_) {
            remove_folder();
        }
    } catch (const std::exception&) {
        return; // the error that led here is the one to report
    }
}

Path RecoveryFolder::unfinished_output() const {
    return record_.is_live ? Path(destination_) : partial_name(destination_);
}

bool RecoveryFolder::holds_frames() const {
    // A live output shows frames before their chunks are complete.
    return has_contents(spool()) || open_file_series(path_ / chunk_log_name).size() > 0 ||
           is_present(path_ / finished_file) ||
           (record_.is_live && is_directory(unfinished_output()) &&
            has_finished_files(unfinished_output()));
}

void RecoveryFolder::reserve(int64_t bytes) const {
    std::error_code unknown;
    const uintmax_t available = space(path_, unknown).available;
    const auto size = std::min(static_cast<uintmax_t>(bytes), available / reserve_share);
    const File file = File::create(path_ / reserve_file);
    fallocate(file.descriptor(), FALLOC_FL_KEEP_SIZE, 0, static_cast<off_t>(size));
}

void RecoveryFolder::free_reserve() const {
    std::error_code ignored;
    std::filesystem::remove(path_ / reserve_file, ignored);
}

bool RecoveryFolder::note_finished(const Path& output, int64_t frames) const {
    const Json note{{"inode", inode_of(output)}, {"frames", frames}};
    try {
        directory_store(path_)->put(finished_file, bytes_of(json_text(note)));
        return true;
    } catch (const std::exception&) {
        return false;
    }
}

Json RecoveryFolder::finished_note() const {
    const auto text = directory_store(path_)->text(finished_file, max_metadata_bytes);
    return Json::parse(text.value_or(""), nullptr, false);
}

bool RecoveryFolder::is_finished(const Path& output) const {
    const Json note = finished_note();
    return is_present(output) && member(note, "inode") == inode_of(output);
}

bool RecoveryFolder::is_published(const OutputFormat& format) const {
    return is_finished(destination_) && is_present(destination_ + std::string(format.companion));
}

int64_t RecoveryFolder::finished_frames() const {
    const Json note = finished_note();
    return json_count(member(note, "frames"), finished_file, 0);
}

void RecoveryFolder::remove(const OutputFormat& format) {
    if (!record_.is_live || (!record_.appended_to && !holds_frames())) {
        remove_working_files(unfinished_output(), format);
    }
    remove_folder();
}

void RecoveryFolder::remove_folder() {
    const auto unbroken = hold_off_interrupts();
    on_interrupt_.reset();
    for (const FolderEntry& entry : entries_in(path_)) {
        if (entry.name != record_file && entry.name != finished_file) {
            remove_all(path_ / entry.name);
        }
    }
    std::filesystem::remove(path_ / record_file);
    remove_bare_folder(path_);
    is_own_ = false;
}

void refuse_unfinished_stream(const std::string& destination, const OutputFormat& format,
                              const Policy& policy) {
    if (!has_recovery_folder(destination)) {
        return;
    }
    RecoveryFolder folder(destination);
    if (!folder.holds_frames() && policy.overwrite) {
        folder.remove_folder(); // the output is replaced like any other
    } else if (!folder.holds_frames() || folder.is_published(format)) {
        folder.remove(format);
    } else if (!policy.overwrite || folder.record().appended_to) {
        fail("{} holds frames of a stream, from a run that has not finished; {}", destination,
             recovery_advice(destination));
    }
}

Path create_numbered_folder(const std::string& name) {
    for (int64_t number = 1;; ++number) {
        if (Path folder = fmt::format("{}-{}", name, number);
            !is_present(folder) && create_directory(folder)) {
            return folder;
        }
    }
}

std::string set_unfinished_stream_aside(const std::string& destination,
                                        const OutputFormat& format) {
    if (!has_recovery_folder(destination)) {
        return "";
    }
    const auto unbroken = hold_off_interrupts();
    const RecoveryFolder folder(destination);
    const Path output = folder.unfinished_output();
    const Path aside = create_numbered_folder(Path(folder.path()).replace_extension("unfinished"));
    std::vector<Path> paths = working_files(output, format);
    paths.push_back(folder.path());
    for (const Path& path : paths) {
        if (is_present(path)) {
            rename(path, aside / path.filename());
        }
    }
    return fmt::format("an unfinished {} holds frames of a stream, and is moved aside; {}",
                       destination, recovery_advice(aside / folder.path().stem()));
}

} // namespace dicer
