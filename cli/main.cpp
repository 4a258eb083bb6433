#include "cli/program.h"
#include "cli/terminal.h"

int main(int count, char** arguments) {
    try {
        dicer::prepare_process();
        return dicer::run_program(count, arguments, nullptr);
    } catch (const std::exception& error) {
        dicer::print_error(dicer::error_text(error));
    }
    return dicer::exit_failed;
}
