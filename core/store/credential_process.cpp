#include "core/store/credential_process.h"

#include <nlohmann/json.hpp>

#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <chrono>
#include <csignal>
#include <ctime>
#include <exception>
#include <fcntl.h>
#include <mutex>
#include <system_error>

namespace dicer {
namespace {

using KeyClock = std::chrono::system_clock;

// Longer than a request waits for its turn and between its attempts.
constexpr auto renewal_margin = std::chrono::minutes(10);
constexpr int64_t most_key_text_bytes = MiB;

// Split at spaces, with quotes and backslashes as in a shell, but with no other meaning.
std::vector<std::string> command_words(std::string_view command) {
    std::vector<std::string> words;
    bool is_in_word = false;
    char quote = 0;
    for (size_t at = 0; at < command.size(); ++at) {
        const char c = command[at];
        if (quote == 0 && (c == ' ' || c == '\t')) {
            is_in_word = false;
            continue;
        }
        if (!std::exchange(is_in_word, true)) {
            words.emplace_back();
        }
        const char next = at + 1 < command.size() ? command[at + 1] : '\0';
        if (c == '\\' && next != 0 &&
            (quote == 0 || (quote == '"' && (next == '"' || next == '\\')))) {
            words.back() += command[++at];
        } else if (c == quote) {
            quote = 0;
        } else if (quote == 0 && (c == '"' || c == '\'')) {
            quote = c;
        } else {
            words.back() += c;
        }
    }
    if (quote != 0) {
        fail("it has a quote that is not closed");
    }
    return words;
}

// It may prompt on stderr, but gets no stdin, which may be the image.
std::string output_of(std::vector<std::string> words) {
    std::vector<char*> arguments(words.size() + 1, nullptr);
    std::ranges::transform(words, arguments.begin(), [](std::string& word) { return word.data(); });
    const File output = File::in_memory();
    posix_spawn_file_actions_t files;
    posix_spawn_file_actions_init(&files);
    posix_spawn_file_actions_addopen(&files, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
    posix_spawn_file_actions_adddup2(&files, output.descriptor(), STDOUT_FILENO);
    posix_spawnattr_t settings; // dicer's threads block the signals that should end it too
    posix_spawnattr_init(&settings);
    sigset_t none;
    sigemptyset(&none);
    posix_spawnattr_setsigmask(&settings, &none);
    posix_spawnattr_setflags(&settings, POSIX_SPAWN_SETSIGMASK);
    pid_t child = 0;
    const int error =
        posix_spawnp(&child, arguments[0], &files, &settings, arguments.data(), environ);
    posix_spawnattr_destroy(&settings);
    posix_spawn_file_actions_destroy(&files);
    if (error != 0) {
        fail("cannot run {}: {}", words[0], std::generic_category().message(error));
    }
    int status = 0;
    while (waitpid(child, &status, 0) < 0 && errno == EINTR) {
    }
    if (status != 0) {
        throw SystemError(words[0] + " has failed");
    }
    return output.head(most_key_text_bytes);
}

// As in 2030-01-31T12:00:00Z, where a fraction and another zone are allowed.
KeyClock::time_point parse_expiration(const std::string& text) {
    std::tm fields{};
    const char* rest = strptime(text.c_str(), "%Y-%m-%d", &fields);
    rest = rest == nullptr || *rest == 0 ? nullptr : strptime(rest + 1, "%H:%M:%S", &fields);
    if (rest == nullptr) {
        fail("its Expiration is no ISO 8601 time");
    }
    std::tm zone{};
    if (const size_t sign = std::string_view(rest).find_first_of("+-");
        sign != std::string_view::npos && strptime(rest + sign, "%z", &zone) == nullptr) {
        fail("its Expiration is no ISO 8601 time");
    }
    constexpr time_t latest = time_t{1} << 33U; // that the clock can hold
    return KeyClock::from_time_t(std::clamp<time_t>(timegm(&fields) - zone.tm_gmtoff, 0, latest));
}

struct IssuedKeys {
    Signer signer;
    KeyClock::time_point renewal;
    KeyClock::time_point expiration;
};

// No message may quote the output, which is secret.
IssuedKeys issue_keys(const std::string& command) {
    const auto output = nlohmann::json::parse(output_of(command_words(command)), nullptr, false);
    const auto text = [&](const char* name) {
        const auto found = output.find(name);
        return found != output.end() && found->is_string() ? found->get<std::string>() : "";
    };
    IssuedKeys keys{.signer = {.key = text("AccessKeyId"),
                               .secret = text("SecretAccessKey"),
                               .token = text("SessionToken")},
                    .renewal = KeyClock::time_point::max()};
    if (keys.signer.key.empty() || keys.signer.secret.empty() || !output.contains("Version") ||
        output.at("Version") != 1 || keys.signer.token.find_first_of("\r\n") != std::string::npos) {
        fail("it must print JSON with Version 1, AccessKeyId and SecretAccessKey");
    }
    if (!text("Expiration").empty()) {
        keys.expiration = parse_expiration(text("Expiration"));
        const auto life = keys.expiration - KeyClock::now();
        if (life <= KeyClock::duration::zero()) {
            throw SystemError("its keys have expired already; sign in again");
        }
        keys.renewal = keys.expiration - std::min<KeyClock::duration>(renewal_margin, life / 2);
    }
    return keys;
}

} // namespace

Signer keys_from_process(const std::string& command, const Signer* refused) {
    static std::mutex mutex;
    static auto* keys = new IssuedKeys; // uploads may outlive the exit
    const std::scoped_lock lock(mutex);
    const bool are_refused = refused != nullptr && refused->key == keys->signer.key &&
                             refused->token == keys->signer.token;
    if (KeyClock::now() < keys->renewal && !are_refused) {
        return keys->signer;
    }
    try {
        *keys =
            concerning("the AWS profile's credential_process", [&] { return issue_keys(command); });
    } catch (const std::exception&) { // the old keys serve until it has been tried again
        const auto now = KeyClock::now();
        if (are_refused || now >= keys->expiration) {
            throw;
        }
        keys->renewal = now + (keys->expiration - now) / 2;
    }
    return keys->signer;
}

} // namespace dicer
