#pragma once

#include "core/store/http.h"

namespace dicer {

struct AwsSettings {
    Signer signer;        // with no key for anonymous access
    std::string endpoint; // empty for Amazon's own
    std::string ca_bundle;
    int attempts = HttpRequest{}.attempts;
};

// From the AWS variables and the two profile files. No other service is asked for credentials.
AwsSettings read_aws_settings();

} // namespace dicer
