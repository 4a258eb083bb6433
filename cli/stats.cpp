#include "cli/reports.h"
#include "cli/source_flags.h"
#include "cli/terminal.h"
#include "core/array/text.h"
#include "core/array/union_type.h"
#include "core/dataset/source_arrays.h"
#include "core/pipeline/statistics.h"

namespace dicer {
namespace {

struct StatsRequest {
    SourceFlags source;
    std::string where;
    bool json = false;
};

// JSON has no infinity, and no NaN, which the mean of both infinities is.
Json real_json(double value) {
    return std::isfinite(value) ? Json(value)
                                : Json(std::isnan(value) ? "NaN"
                                       : value > 0       ? "Infinity"
                                                         : "-Infinity");
}

Json value_json(const Value& value, const ElementType& type) {
    if (value.empty()) {
        return nullptr;
    }
    return visit_numeric(type, [&]<class T>(T) -> Json {
        if constexpr (is_complex<T>) {
            return nullptr;
        } else if constexpr (is_float<T>) {
            return real_json(number(load<T>(value.data())));
        } else {
            return number(load<T>(value.data()));
        }
    });
}

Json statistics_json(const Statistics& found, const ElementType& type) {
    const auto mean = [&](long double sum) {
        return real_json(static_cast<double>(sum / found.summed));
    };
    return {{"count", found.count},
            {"nan_count", found.nan_count},
            {"min", value_json(found.min, type)},
            {"max", value_json(found.max, type)},
            {"mean", found.summed == 0 ? Json()
                     : type.kind == Kind::complex
                         ? Json::array({mean(found.sum.real), mean(found.sum.imag)})
                         : mean(found.sum.real)}};
}

Json array_json(const std::vector<Statistics>& found, const ElementType& type) {
    Json json = statistics_json(found[0], type);
    if (is_union(type)) {
        Statistics all;
        Json members;
        for (size_t m = 0; m < found.size(); ++m) {
            all.count += found[m].count;
            all.nan_count += found[m].nan_count;
            members.push_back(statistics_json(found[m], part_type(type.members[m])));
            members.back()["name"] = type.members[m].name;
        }
        json = statistics_json(all, type);
        json["members"] = members;
    }
    json["dtype"] = type_name(type);
    return json;
}

std::string statistics_text(const Json& json) {
    std::vector<std::pair<std::string, std::string>> rows;
    for (const char* key : {"dtype", "name", "count", "min", "max", "mean", "nan_count"}) {
        const Json& value = member(json, key);
        if (!value.is_null() && (std::string_view(key) != "nan_count" || value != 0)) {
            rows.emplace_back(key, value.is_string() ? value.get<std::string>() : value.dump());
        }
    }
    std::string text = table_text(rows);
    for (const Json& part : member(json, "members")) {
        text += "\n" + statistics_text(part);
    }
    return text;
}

void print_positions(const Source& source, const std::string& name, const Resources& resources) {
    const ElementType& type = source.info.type;
    const auto selector = selector_of(type, lower_case(trimmed(name)));
    if (!selector) {
        fail("--where: '{}' is not a member of a union; the source is {}", name, type_name(type));
    }
    Progress progress;
    const ProgressBar bar("searching", progress);
    find_members(source, *selector, resources, progress, [](std::span<const int64_t> indices) {
        std::string lines;
        for (const int64_t index : indices) {
            lines.append(std::to_string(index)).push_back('\n');
        }
        print_data(lines);
    });
}

ExitCode run_stats(const StatsRequest& request, const Context& context) {
    const Resources& resources = context.resources;
    if (request.json && !request.where.empty()) {
        fail("--where prints one index a line, and has no --json form");
    }
    const Dataset dataset = open_source(parse_source(request.source), context).dataset;
    print_notes(dataset.description.notices);
    const Source source = dataset.source();
    if (request.where.empty()) {
        Progress progress;
        std::optional<ProgressBar> bar(std::in_place, "measuring", progress);
        const Json json = array_json(measure(source, resources, progress), source.info.type);
        bar.reset();
        print_data(request.json ? json_text(json) : statistics_text(json));
    } else {
        print_positions(source, request.where, resources);
    }
    if (const std::string problem = dataset.finish_stream ? dataset.finish_stream() : "";
        !problem.empty()) {
        fail("{}", problem);
    }
    return exit_done;
}

} // namespace

Command stats_command() {
    const auto request = std::make_shared<StatsRequest>();
    Command command{
        "stats",
        "Print the count, minimum, maximum and mean, also for each member of a union",
        {"dicer stats volume.zarr --json", "dicer stats cells.bin --where missing > holes.txt"},
        {argument("SRC", request->source.name, "Any array that dicer reads"),
         {"--where", &request->where, "MEMBER", "Print that member's flat indices instead"},
         {"--json", &request->json, "", "Print JSON"}},
        [=](const Context& context) { return run_stats(*request, context); }};
    add_source_options(command, request->source);
    return command;
}

} // namespace dicer
