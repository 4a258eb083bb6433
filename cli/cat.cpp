#include "cli/convert.h"

namespace dicer {

Command cat_command() {
    const auto job = std::make_shared<ConvertCommand>(ConvertCommand{{.destination = "-"}});
    Command command{"cat",
                    "Write the elements to stdout: packed, C order, little-endian",
                    {"dicer cat run.zarr --select z=10:20 | sha256sum"},
                    {argument("SRC", job->request.source.name, "Any array that dicer reads")},
                    [=](const Resources& resources) { return run_and_report(*job, resources); }};
    add_source_options(command, job->request.source);
    return command;
}

} // namespace dicer
