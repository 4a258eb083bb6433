// Shell completions, made from the same tables as --help.
#include "cli/command.h"
#include "cli/terminal.h"
#include "core/array/text.h"
#include "formats/table.h"

#include <algorithm>
#include <map>

namespace dicer {
namespace {

struct Flag {
    std::string name;
    std::string help; // with nothing that a shell would have to escape
    bool takes_value;
    std::string choices; // empty for a file's name, or anything else
};

std::string plain_words(std::string text) {
    std::ranges::replace(text, '\n', ' ');
    std::erase_if(
        text, [](char c) { return std::string_view("'[]:\\").find(c) != std::string_view::npos; });
    return text;
}

std::vector<Flag> flags_of(const Command& command) {
    static const std::map<std::string, std::string> choices{
        {"--to", join(output_names(format_table()), " ")},
        {"--codec", "blosc-zstd blosc-lz4 zstd gzip none copy"},
        {"--shuffle", "byte bit none"},
        {"--downsample", "mean mode nearest min max median min-suppressed max-suppressed"},
        {"--round", "up down"},
        {"--ngff", "0.4 0.5"},
        {"--device", "auto cpu cuda"},
        {"--layout", "row-major col-major chunked major-k major-mn"},
        {"--buffer", "levels-first levels-last"}};
    CommonOptions unused;
    std::vector<Option> options = common_options(unused);
    options.insert(options.end(), command.options.begin(), command.options.end());
    std::vector<Flag> flags{{"--help", "Print the options", false, ""}};
    for (const Option& option : options) {
        if (const std::string name = split(option.names, ',').back(); name.starts_with("--")) {
            flags.push_back({name, plain_words(option.help),
                             !std::holds_alternative<bool*>(option.value),
                             choices.contains(name) ? choices.at(name) : ""});
        }
    }
    return flags;
}

std::string bash_completion(const std::vector<Command>& commands) {
    std::string names;
    std::string cases;
    for (const Command& command : commands) {
        names += command.name + " ";
        std::string all;
        for (const Flag& flag : flags_of(command)) {
            all += flag.name + " ";
            cases += flag.choices.empty() ? ""
                                          : fmt::format("  \"{} {} \"*) words='{}' ;;\n",
                                                        command.name, flag.name, flag.choices);
        }
        cases += fmt::format("  \"{} \"*\" -\"*) words='{}' ;;\n", command.name, all);
    }
    return fmt::format(R"(_dicer() {{
  local words='' typed=${{COMP_WORDS[COMP_CWORD]}}
  case "${{COMP_WORDS[1]}} ${{COMP_WORDS[COMP_CWORD - 1]##*[[:space:]]}} ${{typed:0:1}}" in
{}  "completion completion "*) words='bash zsh fish' ;;
  esac
  ((COMP_CWORD > 1)) || words='{}--help --version'
  mapfile -t COMPREPLY < <(compgen -W "$words" -- "$typed")
}}
complete -o default -F _dicer dicer dicer-mpi
)",
                       cases, names);
}

std::string zsh_completion(const std::vector<Command>& commands) {
    std::string names;
    std::string cases;
    for (const Command& command : commands) {
        names += fmt::format("    '{}:{}'\n", command.name, plain_words(command.summary));
        cases += command.name + ") _arguments";
        for (const Flag& flag : flags_of(command)) {
            cases += fmt::format(" \\\n  '*{}{}[{}]{}'", flag.name, flag.takes_value ? "=" : "",
                                 flag.help,
                                 !flag.takes_value      ? ""
                                 : flag.choices.empty() ? ":value:_files"
                                                        : ":value:(" + flag.choices + ")");
        }
        cases += " \\\n  '*:file:_files' ;;\n";
    }
    return fmt::format(R"(#compdef dicer dicer-mpi
_dicer() {{
if ((CURRENT == 2)); then
  local -a subcommands=(
{}  )
  _describe command subcommands
  return
fi
shift words
((CURRENT--))
case $words[1] in
completion) _arguments '1:shell:(bash zsh fish)' ;;
{}esac
}}
if [[ $funcstack[1] == _dicer ]]; then _dicer "$@"; else compdef _dicer dicer dicer-mpi; fi
)",
                       names, cases);
}

std::string fish_completion(const std::vector<Command>& commands) {
    std::string text =
        "complete -c dicer -n '__fish_seen_subcommand_from completion' -f -a 'bash zsh fish'\n";
    for (const Command& command : commands) {
        text += fmt::format("complete -c dicer -n __fish_use_subcommand -f -a {} -d '{}'\n",
                            command.name, plain_words(command.summary));
        for (const Flag& flag : flags_of(command)) {
            text += fmt::format(
                "complete -c dicer -n '__fish_seen_subcommand_from {}' -l {}{} -d '{}'\n",
                command.name, flag.name.substr(2),
                !flag.takes_value      ? ""
                : flag.choices.empty() ? " -r"
                                       : " -x -a '" + flag.choices + "'",
                flag.help);
        }
    }
    return text;
}

} // namespace

Command completion_command() {
    const auto shell = std::make_shared<std::string>();
    return {"completion",
            "Print the completions for a shell",
            {"dicer completion bash > dicer.bash"},
            {argument("SHELL", *shell, "bash, zsh or fish")},
            [=](const Context&) {
                constexpr std::array<std::string_view, 3> shells{"bash", "zsh", "fish"};
                constexpr std::array writers{bash_completion, zsh_completion, fish_completion};
                print_data(writers.at(parse_choice(*shell, shells))(all_commands()));
                return exit_done;
            }};
}

} // namespace dicer
