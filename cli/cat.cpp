#include "cli/convert.h"

namespace dicer {

Command cat_command() {
    const auto request = std::make_shared<ConvertRequest>(ConvertRequest{.destination = "-"});
    Command command{"cat",
                    "Write the elements to stdout: packed, C order, little-endian",
                    {"dicer cat run.zarr --select z=10:20 | sha256sum"},
                    {argument("SRC", request->source.name, "Any array that dicer reads")},
                    [=](const Resources& resources) {
                        return run_and_report(plan_conversion(*request, resources), {});
                    }};
    add_source_options(command, request->source);
    return command;
}

} // namespace dicer
