#pragma once

#include "cli/command.h"

namespace dicer {

struct ConvertCommand {
    ConvertRequest request;
    std::string device;
    std::string part;
    bool dry_run = false;
    bool json = false;
};

// With the device and the share that the command names.
ConvertRequest resolved_request(const ConvertCommand& command, const Resources& resources);

struct Outcome {
    ExitCode code = exit_done;
    Json json;
};

// Runs the conversion, or prints its plan unless JSON is wanted, and tells the user how it went.
Outcome carry_out(const ConvertCommand& command, const Conversion& conversion, bool shows_progress);
ExitCode run_and_report(const ConvertCommand& command, const Resources& resources);

// Converts each source into `folder`, and goes on past one that fails.
ExitCode run_batch(const ConvertCommand& command, const std::vector<std::string>& sources,
                   const Path& folder, const Resources& resources);

Option destination_argument(ConvertRequest& request);
// A command with these arguments, and the source and output options of `convert`.
Command conversion_command(const std::shared_ptr<ConvertCommand>& job, std::string name,
                           std::string summary, std::vector<std::string> examples,
                           std::vector<Option> arguments);

} // namespace dicer
