#pragma once

#include <string>

namespace dicer {

// The release on the first line, and then what is built in.
std::string version_text();

} // namespace dicer
