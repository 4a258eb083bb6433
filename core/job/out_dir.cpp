#include "core/job/out_dir.h"

#include "core/array/text.h"
#include "core/system/buffer.h"
#include "core/verify/window.h"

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

std::vector<std::string> destinations_of(const OutDirRequest& request) {
    const std::string& split = request.common.split;
    const std::string ending = (split.empty() ? "" : fmt::format("_{0}{{{0}}}", split)) +
                               std::string(request.common.format->suffixes[0]);
    std::vector<std::string> destinations;
    std::map<std::string, std::string> taken;
    for (const std::string& source : request.sources) {
        if (source == "-") {
            fail("--out-dir names each output after its source, and stdin has no name");
        }
        destinations.push_back(request.folder / (stem_of(source) + ending));
        if (const auto [other, is_new] = taken.emplace(destinations.back(), source); !is_new) {
            fail("{} and {} would collide: both become {}", other->second, source,
                 destinations.back());
        }
    }
    return destinations;
}

} // namespace

void convert_each(const OutDirRequest& request, const Context& context, const OutDirSteps& steps) {
    const std::vector<std::string> destinations = destinations_of(request);
    const bool makes_folder = !is_url(request.folder) && create_directories(request.folder);
    const auto plan = [&](size_t n, const Context& own) {
        ConvertRequest one = request.common;
        one.source.name = request.sources[n];
        one.destination = destinations[n];
        one.policy.is_in_out_dir = true;
        return plan_conversion(std::move(one), own);
    };
    const auto attempt = [&](size_t n, const std::function<void()>& convert) {
        try {
            convert();
        } catch (const std::exception& error) {
            steps.on_error(n, destinations[n], error_text(error));
        }
    };

    const Resources& resources = context.resources;
    const int workers =
        static_cast<int>(std::clamp<int64_t>(resources.memory / (128 * MiB), 1, resources.threads));
    std::vector<char> was_small(destinations.size());
    const auto convert_if_small = [&](int64_t n) {
        const Context own{.formats = context.formats,
                          .resources = {.threads = 1,
                                        .memory = resources.memory / workers,
                                        .spill_folder = resources.spill_folder},
                          .on_notices = context.on_notices};
        std::optional<Conversion> job;
        try {
            // A pipe can be opened only once.
            if (!std::filesystem::is_other(request.sources[n])) {
                job.emplace(plan(n, own));
            }
        } catch (const std::exception&) {
            return; // it is tried again below, with all the memory
        }
        if (job && job->arrays().size() == 1 &&
            job->arrays()[0].request.info.bytes() <= small_array_bytes) {
            was_small[n] = 1;
            attempt(n, [&] { steps.carry_out(n, *job, false); });
        }
    };
    if (workers > 1 && !request.is_dry_run) {
        const ReusingMemory reusing;
        share_out(std::ssize(destinations), workers, [&] { return convert_if_small; });
    }

    Context rest = context;
    if (std::ranges::count(was_small, 1) > 0) {
        rest.resources.memory -= workers * ReusingMemory::bytes_per_thread;
    }
    for (size_t n = 0; n < destinations.size(); ++n) {
        if (was_small[n] == 0) {
            attempt(n, [&] { steps.carry_out(n, plan(n, rest), true); });
        }
    }
    if (request.is_dry_run && makes_folder) {
        remove(request.folder);
    }
}

} // namespace dicer
