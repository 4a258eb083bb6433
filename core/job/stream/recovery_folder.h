// DST.recovery, which lies beside a stream's output until that is published. With it, `dicer
// recover` finds the frames however the run has ended. man/dicer-recover.md has its format.
#pragma once

#include "core/job/policy.h"
#include "core/job/stream/stream_record.h"
#include "core/system/interrupt.h"

#include <optional>
#include <string>

namespace dicer {

// For --split, `destination` may be the pattern.
Path recovery_folder_of(const std::string& destination);
bool has_recovery_folder(const std::string& destination);
std::string recovery_advice(const std::string& destination);

// It is locked while this lives, and a new one goes with it if it holds no frames.
class RecoveryFolder {
public:
    RecoveryFolder(std::string destination, StreamRecord record, bool syncs);
    // Opens that of an earlier run.
    explicit RecoveryFolder(std::string destination);
    RecoveryFolder(const RecoveryFolder&) = delete;
    RecoveryFolder& operator=(const RecoveryFolder&) = delete;
    ~RecoveryFolder();

    const std::string& destination() const { return destination_; }
    const Path& path() const { return path_; }
    const StreamRecord& record() const { return record_; }
    // Where the run has written its output.
    Path unfinished_output() const;
    Path spool() const { return path_ / "stream"; }
    bool holds_frames() const;

    // Takes room on the disk, if it can, for what is in memory when the disk turns out to be full.
    void reserve(int64_t bytes) const;
    void free_reserve() const;

    // Notes that `output` is valid, and lacks only its name. Returns whether there was room for
    // that.
    bool note_finished(const Path& output, int64_t frames) const;
    // Whether that output has this name now.
    bool is_finished(const Path& output) const;
    // Whether it has its real name, and so has any second file of it.
    bool is_published(const OutputFormat& format) const;
    int64_t finished_frames() const;

    // Once the output has its name, or the frames turn out to be none.
    void remove(const OutputFormat& format);
    // The same, but the unfinished output stays.
    void remove_folder();

private:
    Json finished_note() const;

    std::string destination_;
    Path path_;
    StreamRecord record_;
    std::optional<File> lock_;
    bool is_own_ = false; // this run has made it, and has not removed it yet
    std::optional<OnInterrupt> on_interrupt_;
};

// Fails if a stream's unfinished output has this name, unless --overwrite may move it aside.
// What a run has left that holds no frames is removed.
void refuse_unfinished_stream(const std::string& destination, const OutputFormat& format,
                              const Policy& policy);
// After that check: frees the name, and returns a notice of where the frames have gone, if any.
std::string set_unfinished_stream_aside(const std::string& destination, const OutputFormat& format);

// Makes the first of NAME-1, NAME-2, ... that is free.
Path create_numbered_folder(const std::string& name);

} // namespace dicer
