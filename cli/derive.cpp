// union, gather and scatter: conversions whose source is made from several files.
#include "cli/convert.h"

namespace dicer {

Command union_command() {
    const auto job = std::make_shared<ConvertCommand>();
    Command command = conversion_command(
        job, "union", "Join several arrays into one whose elements each have one of their types",
        {"dicer union cells.bin --tags kind.npy --member missing --member count.npy --member "
         "area.npy"},
        {destination_argument(job->request)});
    add_union_options(command, job->request.source, true);
    return command;
}

Command gather_command() {
    const auto job = std::make_shared<ConvertCommand>();
    Command command = conversion_command(
        job, "gather", "Copy the entries that a list of indices names into a buffer",
        {"dicer gather field.h5 halo.bin --indices send.txt --base 1 --buffer levels-last",
         "dicer gather movie.tif picks.npy --indices frames.csv"},
        {argument("SRC", job->request.source.name, "The field"),
         destination_argument(job->request)});
    add_index_options(command, job->request.source.indexing, true);
    return command;
}

Command scatter_command() {
    const auto job = std::make_shared<ConvertCommand>();
    ConvertRequest& request = job->request;
    Command command = conversion_command(
        job, "scatter", "Copy a field, with the entries that a list of indices names replaced",
        {"dicer scatter halo.bin updated.npy --into field.npy --indices receive.txt",
         "dicer scatter cleaned.bin --value missing --into cells.bin --indices bad.txt"},
        {{"BUFFER", &request.source.name, "", "The new entries, unless --value is given"},
         {"DST", &request.destination, "", "The output"}});
    add_index_options(command, request.source.indexing, true);
    add_scatter_options(command, request.source.indexing, true);
    command.run = [&request, run = command.run](const Resources& resources) {
        if (request.destination.empty()) { // a lone argument is the output
            std::swap(request.destination, request.source.name);
        }
        if (request.destination.empty()) {
            fail("DST is required; see `dicer scatter --help`");
        }
        return run(resources);
    };
    return command;
}

} // namespace dicer
