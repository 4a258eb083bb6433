#include "core/job/teamwork.h"

#include <algorithm>
#include <map>

namespace dicer {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Check, name, failures)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Difference, at, expected, found, file)

namespace {

// `positions` are those of the checks in `sum`, by name.
void add_findings(Verdict& sum, std::map<std::string, size_t>& positions, const Json& more) {
    for (const Check& check : more.at("checks").get<std::vector<Check>>()) {
        const auto [position, is_new] = positions.emplace(check.name, sum.checks.size());
        if (is_new) {
            sum.checks.push_back({check.name});
        }
        std::vector<std::string>& known = sum.checks[position->second].failures;
        std::ranges::copy_if(
            check.failures, std::back_inserter(known),
            [&](const std::string& failure) { return std::ranges::count(known, failure) == 0; });
    }
    sum.way_back = std::min(sum.way_back, more.at("way_back").get<WayBack>());
    sum.compared += more.at("compared").get<int64_t>();
    sum.differences.count += more.at("differing").get<int64_t>();
    if (!sum.differences.first && more.contains("first")) {
        sum.differences.first = more.at("first").get<Difference>();
    }
}

} // namespace

std::vector<Json> gather_json(Team& team, const Json& own) {
    std::vector<Json> all;
    for (const std::string& text : team.gather(json_text(own))) {
        all.push_back(parse_json(text));
    }
    return all;
}

void run_or_fail_together(Team* team, const std::function<void()>& step) {
    if (team == nullptr) {
        return step();
    }
    std::string message;
    try {
        step();
    } catch (const std::exception& error) {
        message = error_text(error);
    }
    const std::vector<std::string> all = team->gather(message);
    if (const auto failed = std::ranges::find(all, false, &std::string::empty);
        failed != all.end()) {
        throw SharedError(failed == all.begin()
                              ? *failed
                              : fmt::format("rank {}: {}", failed - all.begin(), *failed));
    }
}

Verdict joint_verdict(Team& team, const Verdict& own) {
    Json json{
        {"checks", own.checks}, {"compared", own.compared}, {"differing", own.differences.count}};
    json["way_back"] = own.way_back;
    if (own.differences.first) {
        json["first"] = *own.differences.first;
    }
    Verdict sum{.unchecked = own.unchecked,
                .not_covered = own.not_covered,
                .not_kept = own.not_kept,
                .calibration = own.calibration,
                .way_back = own.way_back,
                .advice = own.advice};
    std::map<std::string, size_t> positions;
    for (const Json& each : gather_json(team, json)) {
        add_findings(sum, positions, each);
    }
    return sum;
}

} // namespace dicer
