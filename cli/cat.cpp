#include "cli/convert.h"

namespace dicer {

Command cat_command() {
    const auto flags = std::make_shared<ConvertFlags>(ConvertFlags{.destination = "-"});
    Command command{"cat",
                    "Write the elements to stdout: packed, C order, little-endian",
                    {"dicer cat run.zarr --select z=10:20 | sha256sum"},
                    {argument("SRC", flags->source.name, "Any array that dicer reads")},
                    [=](const Context& context) { return run_and_report(*flags, context); }};
    add_source_options(command, flags->source);
    return command;
}

} // namespace dicer
