#include "cli/command.h"
#include "cli/difference_picture.h"
#include "cli/reports.h"
#include "cli/terminal.h"
#include "core/array/text.h"
#include "formats/job/check.h"
#include "formats/job/teamwork.h"
#include "formats/table.h"

namespace dicer {
namespace {

struct VerifyCommand : VerifyRequest {
    std::string part;
    bool json = false;
    std::string junit;
    std::string diff;
};

// With its value forgotten, --junit takes the source's name.
void check_report_name(const Path& path) {
    if (!is_regular_file(path) || file_size(path) == 0) {
        return;
    }
    const bool is_report = File::open(path).head(KiB).find("<testsuite") != std::string::npos;
    if (!is_report && (lower_case(path.extension().string()) != ".xml" || is_known_format(path))) {
        fail("--junit: {} exists and is not a report; choose another name", path.string());
    }
}

Verdict run_checks(const VerifyRequest& request, const Resources& resources) {
    const SourceRequest& source = request.source;
    if (request.output.empty() &&
        (request.whole || source.recipe != RecipeOptions{} ||
         !(source.open.level + source.mask + source.indexing.indices + request.split).empty())) {
        fail("--whole and the options that reshape a source need one: dicer verify SRC DST");
    }
    Progress progress;
    const ProgressBar bar("verifying", progress);
    return run_verification(request, resources, progress);
}

ExitCode run_verify(VerifyCommand request, const Resources& resources) {
    Team* team = resources.team;
    if (request.output.empty() && !(request.source.tags + request.source.indexing.value).empty()) {
        std::swap(request.output, request.source.name); // the options are the source
    }
    const bool has_source = !request.output.empty();
    const std::string& output = has_source ? request.output : request.source.name;
    Verdict verdict;
    together(team, [&] {
        check_report_name(request.junit);
        const Share part = request.part.empty() ? Share{} : parse_share(request.part);
        request.share = team == nullptr
                            ? part
                            : Share{part.number * team->size + team->rank, part.count * team->size};
        std::optional<DifferencePicture> picture;
        if (!request.diff.empty()) {
            picture.emplace(request, request.diff, resources);
            request.mark = [&](const Box& box, bool is_damage) { picture->mark(box, is_damage); };
        }
        verdict = run_checks(request, resources);
        if (picture) {
            picture->write(verdict);
        }
    });
    verdict = team == nullptr ? verdict : joint_verdict(*team, verdict);
    if (team != nullptr && team->rank > 0) {
        return verdict.passed() ? exit_done : exit_different;
    }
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
    const std::string subject =
        request.part.empty() ? output : fmt::format("{}, share {}", output, request.part);
    print_note(has_source ? fmt::format("{}: all {} elements equal the source's", subject,
                                        verdict.compared)
                          : fmt::format("{}: complete and consistent", subject));
    return exit_done;
}

} // namespace

Command verify_command() {
    const auto request = std::make_shared<VerifyCommand>();
    Command command{
        "verify",
        "Check an output against its source, or by itself",
        {"dicer verify --whole stack.tif stack.ome.zarr && rm stack.tif",
         "dicer verify stack.tif part.zarr --select z=0:10 --junit report.xml",
         "dicer verify field.npy halo.bin --indices send.txt", "dicer verify run.zarr"},
        {argument("SRC", request->source.name, "The source; or, alone, the output to check"),
         {"DST", &request->output, "", "The output"},
         {"--whole", &request->whole, "", "Fail unless DST has all of SRC, and its calibration"},
         {"--split", &request->split, "AXIS", "DST holds {AXIS}, as in the conversion"},
         {"--part", &request->part, "K/N", "Make the K-th (from 0) of N shares of the checks"},
         {"--json", &request->json, "", "Print the findings as JSON"},
         {"--diff", &request->diff, "OUT.png", "Draw where the two differ"},
         {"--junit", &request->junit, "FILE", "Write them as a JUnit report"}},
        [=](const Resources& resources) { return run_verify(*request, resources); }};
    add_source_options(command, request->source);
    add_union_options(command, request->source, false);
    add_index_options(command, request->source.indexing, false);
    add_scatter_options(command, request->source.indexing, false);
    return command;
}

} // namespace dicer
