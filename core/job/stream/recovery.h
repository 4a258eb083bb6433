// `dicer recover`: makes a valid output of the frames that a stream's conversion has left.
#pragma once

#include "core/job/conversion.h"
#include "core/system/intake.h"

#include <functional>
#include <string>
#include <vector>

namespace dicer {

struct RecoveryRequest {
    std::string destination;
    bool overwrite = false; // an older output, which otherwise keeps the name
    bool no_sync = false;
    // Makes the request that these recorded flags stand for, with another source and output.
    std::function<ConvertRequest(const Json& flags, const std::string& source,
                                 const std::string& destination)>
        parse;
};

struct Recovered {
    std::string output;        // its name now
    bool was_finished = false; // so nothing was done
    int64_t frames = 0;
    std::vector<Leftover> leftovers;
};

// The outputs that a name stands for: itself or, for a pattern of --split, those that need it.
std::vector<std::string> outputs_to_recover(const std::string& name);

// It changes nothing until the new output is valid, so it may be killed and run again.
Recovered recover_output(const RecoveryRequest& request, const Context& context,
                         Progress& progress);

} // namespace dicer
