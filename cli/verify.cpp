#include "cli/command.h"
#include "cli/reports.h"
#include "cli/terminal.h"
#include "formats/check.h"

namespace dicer {
namespace {

struct VerifyRequest {
    SourceRequest source; // with no second argument, this is the output
    std::string output;
    bool whole = false;
    bool json = false;
    std::string junit;
};

Verdict run_checks(const VerifyRequest& request, const Resources& resources) {
    Progress progress;
    const ProgressBar bar("verifying", progress);
    if (!request.output.empty()) {
        return verify_pair(request.source, request.output, request.whole, resources, progress);
    }
    if (request.whole || request.source.recipe != RecipeOptions{} ||
        !(request.source.open.level + request.source.mask + request.source.indexing.indices)
             .empty()) {
        fail("--whole and the options that reshape a source need one: dicer verify SRC DST");
    }
    return verify_path(std::nullopt, request.source.name, {.open = request.source.open}, resources,
                       progress);
}

ExitCode run_verify(VerifyRequest request, const Resources& resources) {
    if (request.output.empty() && !(request.source.tags + request.source.indexing.value).empty()) {
        std::swap(request.output, request.source.name); // the options are the source
    }
    const bool has_source = !request.output.empty();
    const std::string& output = has_source ? request.output : request.source.name;
    const Verdict verdict = run_checks(request, resources);
    print_verdict(verdict, output);
    if (!request.junit.empty()) {
        write_file(request.junit, bytes_of(verdict_junit(verdict, output)));
    }
    if (request.json) {
        print_data(json_text(verdict_json(verdict)));
    }
    if (!verdict.passed()) {
        return exit_different;
    }
    print_note(has_source
                   ? fmt::format("{}: all {} elements equal the source's", output, verdict.compared)
                   : fmt::format("{}: complete and consistent", output));
    return exit_done;
}

} // namespace

Command verify_command() {
    const auto request = std::make_shared<VerifyRequest>();
    Command command{
        "verify",
        "Check an output against its source, or by itself",
        {"dicer verify --whole stack.tif stack.ome.zarr && rm stack.tif",
         "dicer verify stack.tif part.zarr --select z=0:10 --junit report.xml",
         "dicer verify field.npy halo.bin --indices send.txt", "dicer verify run.zarr"},
        {argument("SRC", request->source.name, "The source; or, alone, the output to check"),
         {"DST", &request->output, "", "The output"},
         {"--whole", &request->whole, "", "Fail unless DST has all of SRC, and its calibration"},
         {"--json", &request->json, "", "Print the findings as JSON"},
         {"--junit", &request->junit, "FILE", "Write them as a JUnit report"}},
        [=](const Resources& resources) { return run_verify(*request, resources); }};
    add_source_options(command, request->source);
    add_union_options(command, request->source, false);
    add_index_options(command, request->source.indexing, false);
    add_scatter_options(command, request->source.indexing, false);
    return command;
}

} // namespace dicer
