#pragma once

#include "core/store/http.h"

#include <string>

namespace dicer {

enum class Addressing { automatic, path, virtual_host };

struct AwsSettings {
    Signer signer;                  // with no key for anonymous access, or if a program gives one
    std::string credential_process; // that program's command line
    std::string endpoint;           // empty for Amazon's own
    Addressing addressing = Addressing::automatic;
    std::string ca_bundle;
    int attempts = HttpRequest{}.attempts;
    std::string advice; // for a refusal
};

// From the AWS variables and the two profile files. No other service is asked for credentials.
AwsSettings read_aws_settings();

// For --no-sign-request. Call it before any request is made.
void ignore_aws_credentials();

} // namespace dicer
