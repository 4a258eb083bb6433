// convert --out-dir: many sources in one process.
#include "cli/convert.h"
#include "cli/terminal.h"
#include "core/array/text.h"
#include "core/system/buffer.h"
#include "core/verify/window.h"
#include "formats/table.h"

#include <algorithm>
#include <map>

namespace dicer {
namespace {

// Smaller arrays cannot keep several threads busy, so each thread takes its own.
constexpr int64_t small_array_bytes = 16 * MiB;

// scan.ome.tif and head.nii.gz lose both endings, and a glob keeps what comes before it.
std::string stem_of(const std::string& source) {
    const size_t special = is_present(source) ? std::string::npos : source.find_first_of("*?[{");
    std::string fixed = source.substr(0, special);
    fixed.erase(special == std::string::npos ? fixed.size() : fixed.find_last_not_of("_-. ") + 1);
    Path path = absolute(Path(fixed.empty() ? "." : fixed)).lexically_normal();
    path = path.has_filename() ? path.filename() : path.parent_path().filename();
    const auto ends_in = [&](std::string_view ending) {
        return lower_case(path.extension().string()) == ending;
    };
    path = ends_in(".gz") ? path.stem() : path;
    path =
        special == std::string::npos && (ends_in(".zarr") || !std::filesystem::is_directory(source))
            ? path.stem()
            : path;
    return ends_in(".ome") ? path.stem() : path;
}

std::vector<ConvertRequest> batch_requests(const ConvertRequest& common,
                                           const std::vector<std::string>& sources,
                                           const Path& folder) {
    if (common.to.empty()) {
        fail("--out-dir needs --to, which says what to write");
    }
    const std::string ending =
        (common.split.empty() ? "" : fmt::format("_{0}{{{0}}}", common.split)) +
        std::string(output_format("", common.to).suffix);
    std::vector<ConvertRequest> requests;
    std::map<std::string, std::string> taken;
    for (const std::string& source : sources) {
        if (source == "-") {
            fail("--out-dir names each output after its source, and stdin has no name");
        }
        ConvertRequest& request = requests.emplace_back(common);
        request.source.name = source;
        request.destination = folder / (stem_of(source) + ending);
        if (const auto [other, is_new] = taken.emplace(request.destination, source); !is_new) {
            fail("{} and {} would collide: both become {}", other->second, source,
                 request.destination);
        }
    }
    return requests;
}

} // namespace

ExitCode run_batch(const ConvertCommand& command, const std::vector<std::string>& sources,
                   const Path& folder, const Resources& resources) {
    const std::vector<ConvertRequest> requests =
        batch_requests(resolved_request(command, resources), sources, folder);
    const bool makes_folder = !is_url(folder) && create_directories(folder);
    std::vector<std::optional<Outcome>> outcomes(requests.size());
    const auto attempt = [&](size_t n, const std::function<std::optional<Outcome>()>& convert) {
        try {
            outcomes[n] = convert();
        } catch (const std::exception& error) {
            const std::string message = error_text(error);
            print_error(message.find(sources[n]) == std::string::npos ? sources[n] + ": " + message
                                                                      : message);
            outcomes[n] = {exit_failed,
                           {{"source", sources[n]},
                            {"destination", requests[n].destination},
                            {"error", message}}};
        }
    };
    const int workers =
        static_cast<int>(std::clamp<int64_t>(resources.memory / (128 * MiB), 1, resources.threads));
    std::optional<ReusingMemory> reusing(std::in_place);
    share_out(workers > 1 && !command.dry_run ? std::ssize(requests) : 0, workers, [&] {
        return [&](int64_t n) {
            std::optional<Conversion> alone;
            try {
                alone = plan_conversion(requests[n], {1, resources.memory / workers});
            } catch (const std::exception&) {
                return; // it is tried again below, with all the memory
            }
            if (alone->steps.size() == 1 &&
                alone->steps[0].source.info.bytes() <= small_array_bytes) {
                attempt(n, [&] { return carry_out(command, *alone, false); });
            }
        };
    });
    reusing.reset();
    Resources rest = resources;
    if (std::ranges::any_of(outcomes, &std::optional<Outcome>::has_value)) {
        rest.memory -= workers * ReusingMemory::bytes_per_thread;
    }
    ExitCode code = exit_done;
    Json reports = Json::array();
    for (size_t n = 0; n < requests.size(); ++n) {
        if (!outcomes[n]) {
            attempt(n,
                    [&] { return carry_out(command, plan_conversion(requests[n], rest), true); });
        }
        code = std::max(code, outcomes[n]->code);
        reports.push_back(std::move(outcomes[n]->json));
    }
    if (command.dry_run && makes_folder) {
        remove(folder);
    }
    if (command.json) {
        print_data(json_text({{"conversions", reports}}));
    }
    return code;
}

} // namespace dicer
