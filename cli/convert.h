#pragma once

#include "cli/command.h"

namespace dicer {

struct ConvertCommand {
    ConvertRequest request;
    std::string device;
    bool dry_run = false;
    bool json = false;
};

// Runs the conversion, or prints its plan, and tells the user how it went.
ExitCode run_and_report(const ConvertCommand& command, const Resources& resources);

Option destination_argument(ConvertRequest& request);

// A command with these arguments, and the source and output options of `convert`.
Command conversion_command(const std::shared_ptr<ConvertCommand>& job, std::string name,
                           std::string summary, std::vector<std::string> examples,
                           std::vector<Option> arguments);

} // namespace dicer
