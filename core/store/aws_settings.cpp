#include "core/store/aws_settings.h"

#include "core/array/text.h"

#include <algorithm>
#include <array>

namespace dicer {
namespace {

using IniSection = std::map<std::string, std::string>;

std::string variable(std::initializer_list<const char*> names) {
    for (const char* name : names) {
        if (const char* value = std::getenv(name); value != nullptr && !trimmed(value).empty()) {
            return std::string(trimmed(value));
        }
    }
    return "";
}

// A setting that is indented below "s3 =" is called s3.NAME.
std::map<std::string, IniSection> read_ini(const char* path_variable, const char* usual_name) {
    const std::string named = variable({path_variable});
    const Path home = variable({"HOME"});
    const auto file = File::open_if_present(named.empty()             ? home / ".aws" / usual_name
                                            : named.starts_with("~/") ? home / named.substr(2)
                                                                      : Path(named));
    std::string text = file ? file->head(max_metadata_bytes) : "";
    text.erase(0, text.starts_with("\xef\xbb\xbf") ? 3 : 0);
    std::map<std::string, IniSection> sections;
    std::string section;
    std::string parent;
    for (size_t at = 0; at < text.size(); at = std::min(text.find('\n', at), text.size()) + 1) {
        const std::string_view line =
            trimmed(std::string_view(text).substr(at, text.find('\n', at) - at));
        const size_t equals = line.find_first_of("=:");
        if (line.starts_with('[')) {
            section = trimmed(line.substr(1, line.find(']') - 1));
            section =
                section.starts_with("profile ") ? std::string(trimmed(section.substr(8))) : section;
            std::erase(section, '"'); // around a name with spaces
            sections[section];
            parent.clear();
        } else if (equals != std::string_view::npos && line.find_first_of("#;") != 0) {
            const std::string key = lower_case(trimmed(line.substr(0, equals)));
            const std::string_view value = trimmed(line.substr(equals + 1));
            const bool is_nested = !parent.empty() && (text[at] == ' ' || text[at] == '\t');
            sections[section][is_nested ? fmt::format("{}.{}", parent, key) : key] = value;
            parent = is_nested ? parent : value.empty() ? key : "";
        }
    }
    return sections;
}

std::string first_of(std::initializer_list<std::string> values) {
    const auto* found = std::ranges::find(values, false, &std::string::empty);
    return found == values.end() ? "" : *found;
}

bool are_credentials_ignored = false;

// In the AWS CLI's order: the variables, the credentials file, the program, and the config file.
void choose_credentials(AwsSettings& settings, IniSection& profile, bool has_keys_in_own_file) {
    if (are_credentials_ignored) {
        settings.advice = "without --no-sign-request, dicer would use your access key";
        return;
    }
    settings.advice =
        "check AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or AWS_PROFILE, and their "
        "rights; a public bucket may need --no-sign-request";
    Signer& signer = settings.signer;
    signer = {signer.region, variable({"AWS_ACCESS_KEY_ID"}), variable({"AWS_SECRET_ACCESS_KEY"}),
              variable({"AWS_SESSION_TOKEN"})};
    if (signer.key.empty() && signer.secret.empty()) {
        if (!has_keys_in_own_file && !profile["credential_process"].empty()) {
            settings.credential_process = profile["credential_process"];
            return;
        }
        signer = {signer.region, profile["aws_access_key_id"], profile["aws_secret_access_key"],
                  profile["aws_session_token"]};
    }
    if (signer.key.empty() != signer.secret.empty()) {
        fail("the AWS credentials have only one of the access key and its secret; give both, or "
             "neither for anonymous access");
    }
    if (signer.key.empty()) {
        settings.advice = "no access key was found: export AWS_ACCESS_KEY_ID and "
                          "AWS_SECRET_ACCESS_KEY or, for a role or single sign-on, give the "
                          "profile a credential_process";
    }
}

Addressing parse_addressing(const std::string& style) {
    constexpr std::array<std::string_view, 3> styles{"auto", "path", "virtual"};
    return static_cast<Addressing>(concerning("the AWS profile's addressing_style", [&] {
        return style.empty() ? 0 : parse_choice(style, styles);
    }));
}

} // namespace

void ignore_aws_credentials() { are_credentials_ignored = true; }

AwsSettings read_aws_settings() {
    auto config = read_ini("AWS_CONFIG_FILE", "config");
    auto credentials = read_ini("AWS_SHARED_CREDENTIALS_FILE", "credentials");
    const std::string named = variable({"AWS_PROFILE", "AWS_DEFAULT_PROFILE"});
    if (!named.empty() && !config.contains(named) && !credentials.contains(named)) {
        fail("the AWS profile '{}' is in neither the config file nor the credentials file", named);
    }
    const std::string name = named.empty() ? "default" : named;
    IniSection profile = credentials[name];
    profile.merge(config[name]);
    AwsSettings settings;
    settings.signer.region =
        first_of({variable({"AWS_REGION", "AWS_DEFAULT_REGION"}), profile["region"], "us-east-1"});
    choose_credentials(settings, profile, credentials[name].contains("aws_access_key_id"));
    settings.addressing =
        parse_addressing(first_of({profile["s3.addressing_style"], profile["addressing_style"]}));
    settings.endpoint = first_of({variable({"AWS_ENDPOINT_URL_S3", "AWS_ENDPOINT_URL"}),
                                  config["services " + profile["services"]]["s3.endpoint_url"],
                                  profile["s3.endpoint_url"], profile["endpoint_url"]});
    settings.endpoint.erase(settings.endpoint.find_last_not_of('/') + 1);
    settings.endpoint.insert(
        0, settings.endpoint.empty() || is_url(settings.endpoint) ? "" : "https://");
    settings.ca_bundle = first_of({variable({"AWS_CA_BUNDLE"}), profile["ca_bundle"]});
    settings.attempts =
        to_number<int>(first_of({variable({"AWS_MAX_ATTEMPTS"}), profile["max_attempts"]}))
            .value_or(settings.attempts);
    return settings;
}

} // namespace dicer
