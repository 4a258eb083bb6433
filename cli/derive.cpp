// union, gather and scatter: conversions whose source is made from several files.
#include "cli/convert.h"

namespace dicer {

Command union_command() {
    const auto flags = std::make_shared<ConvertFlags>();
    Command command = conversion_command(
        flags, "union", "Join several arrays into one whose elements each have one of their types",
        {"dicer union cells.bin --tags kind.npy --member missing --member count.npy --member "
         "area.npy"},
        {destination_argument(flags->destination)});
    add_union_options(command, flags->source, true);
    return command;
}

Command gather_command() {
    const auto flags = std::make_shared<ConvertFlags>();
    Command command = conversion_command(
        flags, "gather", "Copy the entries that a list of indices names into a buffer",
        {"dicer gather field.h5 halo.bin --indices send.txt --base 1 --buffer levels-last",
         "dicer gather movie.tif picks.npy --indices frames.csv"},
        {argument("SRC", flags->source.name, "The field"),
         destination_argument(flags->destination)});
    add_index_options(command, flags->source, true);
    return command;
}

Command scatter_command() {
    const auto flags = std::make_shared<ConvertFlags>();

    Command command = conversion_command(
        flags, "scatter", "Copy a field, with the entries that a list of indices names replaced",
        {"dicer scatter halo.bin updated.npy --into field.npy --indices receive.txt",
         "dicer scatter cleaned.bin --value missing --into cells.bin --indices bad.txt"},
        {{"BUFFER", &flags->source.name, "", "The new entries, unless --value is given"},
         {"DST", &flags->destination, "", "The output"}});
    add_index_options(command, flags->source, true);
    add_scatter_options(command, flags->source, true);
    command.run = [flags, run = command.run](const Context& context) {
        if (flags->destination.empty()) { // a lone argument is the output
            std::swap(flags->destination, flags->source.name);
        }
        if (flags->destination.empty()) {
            fail("DST is required; see `dicer scatter --help`");
        }
        return run(context);
    };
    return command;
}

} // namespace dicer
