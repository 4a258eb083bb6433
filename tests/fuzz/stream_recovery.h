#pragma once

#include <string>

namespace dicer {

// Reads the frames that a recovery folder with these files lists.
void read_recovery_folder(const std::string& record, const std::string& log,
                          const std::string& diverted);

} // namespace dicer
