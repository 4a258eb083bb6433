#include "cli/command.h"
#include "cli/terminal.h"
#include "core/array/text.h"
#include "core/system/interrupt.h"

#include <CLI/CLI.hpp>

#include <csignal>
#include <unistd.h>

namespace dicer {
namespace {

constexpr int most_threads = 4096;

struct CommonOptions {
    std::string memory;
    std::string threads;
    bool quiet = false;
};

void add_option(CLI::App& app, const Option& option) {
    CLI::Option* added = nullptr;
    if (bool* const* flag = std::get_if<bool*>(&option.value)) {
        added = app.add_flag(option.names, **flag, option.help);
    } else if (std::string* const* text = std::get_if<std::string*>(&option.value)) {
        added = app.add_option(option.names, **text, option.help);
    } else {
        added = app.add_option(option.names, *std::get<std::vector<std::string>*>(option.value),
                               option.help)
                    ->allow_extra_args(!option.names.starts_with('-'));
    }
    // An unset shell variable must not turn into a default.
    added->check(
        [](const std::string& value) { return value.empty() ? "its value is empty" : ""; });
    added->type_name(option.placeholder)->group(option.group)->required(option.required);
    if (!option.placeholder.empty()) {
        added->option_text(option.placeholder);
    }
}

void add_common_options(CLI::App& app, CommonOptions& common) {
    add_option(app, {"--memory", &common.memory, "SIZE",
                     "Cap on resident memory (default 1G, or 64M a thread)"});
    add_option(app,
               {"--threads", &common.threads, "N", "Worker threads (default: the CPUs allowed)"});
    add_option(app, {"-q,--quiet", &common.quiet, "", "Print only errors"});
}

Resources resources_from(const CommonOptions& common) {
    Resources resources{.threads = allowed_cpus()};
    if (!common.threads.empty()) {
        resources.threads = to_number<int>(common.threads).value_or(0);
        if (resources.threads < 1 || resources.threads > most_threads) {
            fail("--threads: '{}' is not a number from 1 to {}", common.threads, most_threads);
        }
    }
    resources.memory = common.memory.empty()
                           ? default_memory(resources.threads)
                           : concerning("--memory", [&] { return parse_size(common.memory); });
    std::error_code unusable; // which shows if a temporary file is ever needed
    resources.spill_folder = std::filesystem::temp_directory_path(unusable);
    return resources;
}

std::string examples_text(const std::vector<std::string>& examples) {
    return "Examples:\n  " + join(examples, "\n  ") + "\n";
}

int run(int count, char** arguments) {
    const std::vector commands{convert_command(), verify_command(), info_command(),
                               cat_command(),     stats_command(),  union_command(),
                               view_command(),    gather_command(), scatter_command(),
                               tiles_command(),   devices_command()};
    CommonOptions common;
    CLI::App app(
        "Repacks images and volumes of any size into chunked layouts, and proves the result.",
        "dicer");
    app.set_version_flag("--version", "dicer " DICER_VERSION);
    app.require_subcommand(0, 1)->get_formatter()->column_width(26);
    add_common_options(app, common);
    std::vector<std::string> names;
    for (const Command& command : commands) {
        CLI::App& parser = *app.add_subcommand(command.name, command.summary);
        add_common_options(parser, common);
        for (const Option& option : command.options) {
            add_option(parser, option);
        }
        parser.footer(examples_text(command.examples));
        names.push_back(command.name);
    }
    app.footer(
        examples_text({commands[0].examples[0], commands[1].examples[0], "dicer convert --help"}) +
        "\nExit codes: 0 done or equal; 1 verify found a difference; 2 anything else.");
    try {
        app.parse(count, arguments);
    } catch (const CLI::Success& request) {
        return app.exit(request);
    } catch (const CLI::ParseError& error) {
        const auto chosen = app.get_subcommands();
        if (!chosen.empty()) {
            fail("{}; see `dicer {} --help`", error.what(), chosen[0]->get_name());
        }
        fail("{}; the commands are {}", error.what(), join(names));
    }
    set_quiet(common.quiet);
    for (const Command& command : commands) {
        if (app.got_subcommand(command.name)) {
            return command.run(resources_from(common));
        }
    }
    fail("give one of the commands {}; see `dicer --help`", join(names));
}

} // namespace
} // namespace dicer

int main(int count, char** arguments) {
    // A closed pipe ends the program quietly, and a file size limit is an error like a full disk.
    static_cast<void>(std::signal(SIGPIPE, SIG_DFL));
    static_cast<void>(std::signal(SIGXFSZ, SIG_IGN));
    try {
        dicer::allowed_files();
        dicer::watch_for_interrupts([](const std::string& message) {
            dicer::print_error(message);
            _exit(dicer::exit_failed);
        });
        return dicer::run(count, arguments);
    } catch (const std::exception& error) {
        dicer::print_error(dicer::error_text(error));
    }
    return dicer::exit_failed;
}
