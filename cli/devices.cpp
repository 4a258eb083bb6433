#include "cli/command.h"
#include "cli/reports.h"
#include "cli/terminal.h"
#include "core/array/text.h"
#include "core/kernels/shuffle.h"
#include "gpu/choice.h"
#include "gpu/kernel_timing.h"
#include "gpu/self_check.h"

namespace dicer {
namespace {

struct DevicesRequest {
    std::string device = "cuda";
    bool check = false;
    bool bench = false;
    bool json = false;
};

// Each step adds to both forms of the report.
struct DevicesReport {
    Json json;
    std::vector<std::pair<std::string, std::string>> rows;
};

DevicesReport list_devices(const Resources& resources) {
    const gpu::Survey found = gpu::survey();
    DevicesReport report{
        {{"cpu", {{"vector_target", vector_target()}, {"threads", resources.threads}}},
         {"gpus", Json::array()},
         {"reason", found.gpus.empty() ? Json(found.why_none) : Json()},
         {"nvcomp", false}}, // a released key; dicer no longer uses that library
        {{"cpu", fmt::format("{}, {} thread(s)", vector_target(), resources.threads)},
         {"gpu", found.gpus.empty() ? "none: " + found.why_none : ""}}};
    for (const gpu::GpuInfo& info : found.gpus) {
        const std::string device = fmt::format("cuda:{}", info.number);
        const std::string capability =
            fmt::format("{}.{}", info.capability / 10, info.capability % 10);
        report.json["gpus"].push_back({{"device", device},
                                       {"name", info.name},
                                       {"capability", capability},
                                       {"memory", info.memory},
                                       {"sparse_arrays", info.has_sparse_arrays}});
        report.rows.emplace_back(device,
                                 fmt::format("{}, capability {}, {}{}", info.name, capability,
                                             size_text(info.memory),
                                             info.has_sparse_arrays ? ", sparse arrays" : ""));
    }
    return report;
}

int add_check(const std::shared_ptr<gpu::Gpu>& chosen, DevicesReport& report) {
    int jobs = 0;
    int failed = 0;
    gpu::check_against_cpu(chosen, 1, [&](const std::string& job, const std::string& fault) {
        ++jobs;
        failed += fault.empty() ? 0 : 1;
        report.json["check"].push_back(
            {{"job", job}, {"fault", fault.empty() ? Json() : Json(fault)}});
        report.rows.emplace_back("FAILED", fault.empty() ? "" : fmt::format("{}: {}", job, fault));
    });
    report.rows.emplace_back("check",
                             fmt::format("{} of {} jobs equal the CPU's", jobs - failed, jobs));
    return failed;
}

void add_timings(gpu::Gpu& chosen, const Resources& resources, DevicesReport& report) {
    const auto timings = gpu::time_kernels(chosen, std::min(GiB, resources.memory));
    for (const gpu::Timing& timing : timings) {
        const double share = timing.bytes_per_second / timings[0].bytes_per_second;
        report.json["bench"].push_back({{"job", timing.job},
                                        {"bytes_per_second", timing.bytes_per_second},
                                        {"share_of_copy", share}});
        report.rows.emplace_back("bench", fmt::format("{:<24}{:8.1f} GiB/s {:4.0f}%", timing.job,
                                                      timing.bytes_per_second / GiB, 100 * share));
    }
}

ExitCode run_devices(const DevicesRequest& request, const Resources& resources) {
    DevicesReport report = list_devices(resources);
    int failed = 0;
    if (request.check || request.bench) {
        const auto chosen = gpu::find_gpu(
            {gpu::DeviceChoice::Kind::cuda, gpu::parse_device(request.device).number});
        failed = request.check ? add_check(chosen, report) : 0;
        if (request.bench) {
            add_timings(*chosen, resources, report);
        }
    }
    print_data(request.json ? json_text(report.json) : table_text(report.rows));
    if (failed > 0) {
        fail("{} job(s) gave another result on the GPU than on the CPU; use --device cpu", failed);
    }
    return exit_done;
}

} // namespace

Command devices_command() {
    const auto request = std::make_shared<DevicesRequest>();
    return {"devices",
            "List the CPU's vector target and the GPUs, or why there is none",
            {"dicer devices", "dicer devices --check --device cuda:1"},
            {{"--check", &request->check, "", "Run every kernel on the GPU against the CPU"},
             {"--bench", &request->bench, "", "Time the GPU's kernels against a copy"},
             {"--device", &request->device, "cuda:N", "The GPU for those (default: the first)"},
             {"--json", &request->json, "", "Print JSON"}},
            [=](const Context& context) { return run_devices(*request, context.resources); }};
}

} // namespace dicer
