// The job loop's steps that only a stream needs, so that nothing that was read is thrown away.
#pragma once

#include "core/job/job_loop.h"
#include "core/job/publication.h"
#include "core/job/stream/recovery_folder.h"
#include "core/job/stream/stream_guard.h"

#include <memory>
#include <optional>
#include <string>

namespace dicer {

// For any other source, its steps do nothing.
class StreamKeeper {
public:
    explicit StreamKeeper(const Conversion& job);

    // Under --split along the stream, waits for that frame. Returns false if it never comes.
    bool awaits(std::optional<int64_t> index) const;
    // Before an output is begun.
    void clear_way(const std::string& name) const;
    // After that. Null if it needs none.
    std::shared_ptr<RecoveryFolder> recovery_folder(const std::string& name,
                                                    const PlannedArray& array) const;
    // For a pass that writes the outputs from this index on.
    StreamGuard guard(const Source& source, std::optional<int64_t> first) const;

    // Once the stream has been read, with so many frames for the outputs. Fails if there are none.
    void note_end(int64_t frames);
    void note_failure(const std::exception& error);
    void note_unfinished(const std::string& name);

    bool has_broken_off() const { return !problem_.empty(); }
    // By an error, after which its outputs do not get their names.
    bool has_failed() const { return report_.has_failed; }
    int64_t frames() const { return report_.frames; }
    void add_to_problem(const std::string& text) { problem_ += text; }

    void report(ConvertResult& result);

private:
    void note_signal();

    const Conversion& job_;
    StreamReport report_;
    std::string problem_;
};

} // namespace dicer
