#pragma once

#include "cli/command.h"

namespace dicer {

// Sets up the signals. Call it before any thread starts.
void prepare_process();

// Parses the command line and runs its command, with the other processes of `team` if there is one.
int run_program(int count, char** arguments, Team* team);

} // namespace dicer
