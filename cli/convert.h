#pragma once

#include "cli/output_flags.h"
#include "cli/source_flags.h"
#include "core/job/conversion.h"

namespace dicer {

struct ConvertFlags {
    SourceFlags source;
    std::string destination;
    OutputFlags output;
    std::string device;
    std::string part;
    bool dry_run = false;
    bool json = false;
};

ConvertRequest parse_conversion(const ConvertFlags& flags, const Context& context);
ExitCode run_and_report(const ConvertFlags& flags, const Context& context);

// For `recover`: the conversion that had these flags, with another source and output.
ConvertRequest parse_recorded_conversion(const Json& recorded, const std::string& source,
                                         const std::string& destination, const Context& context);
std::string without_end_slashes(std::string name);

Option destination_argument(std::string& destination);

// A command with these arguments, and the source and output options of `convert`.
Command conversion_command(const std::shared_ptr<ConvertFlags>& flags, std::string name,
                           std::string summary, std::vector<std::string> examples,
                           std::vector<Option> arguments);

} // namespace dicer
