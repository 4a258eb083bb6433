// Keys from the program that a profile's `credential_process` names.
#pragma once

#include "core/store/http.h"

#include <string>

namespace dicer {

// They have no region. The program runs again some time before they expire, or if they are the
// `refused` ones. Any thread may ask.
Signer keys_from_process(const std::string& command, const Signer* refused = nullptr);

} // namespace dicer
