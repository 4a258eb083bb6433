#include "core/job/coverage.h"

#include "core/dataset/margins.h"
#include "core/dataset/plate/plate.h"
#include "core/verify/axis_match.h"

#include <algorithm>
#include <array>

namespace dicer {
namespace {

bool is_calibrated(const Axis& axis) { return axis.scale || axis.translation != 0; }

bool records_split_axis(const Description& output, const Axis& axis) {
    if (!output.metadata || !member(member(*output.metadata, "split"), "axis").is_object()) {
        return false;
    }
    const Json& recorded = output.metadata->at("split").at("axis");
    const Json own = axes_json({axis})[0];
    return std::ranges::all_of(std::array{"name", "scale", "unit"}, [&](const char* key) {
        return member(recorded, key) == member(own, key);
    });
}

// Values are matched without the axes of length 1, but those have a thickness and a place too.
std::vector<std::string> lost_on_short_axes(const ArrayInfo& source, const Description& output) {
    ArrayInfo before;
    ArrayInfo after;
    AxisMatch match;
    for (size_t d = 0; d < source.rank(); ++d) {
        const Axis& axis = source.axes[d];
        if (source.shape[d] != 1 || !is_calibrated(axis) || records_split_axis(output, axis)) {
            continue;
        }
        const auto same = std::ranges::find(output.info.axes, axis.name, &Axis::name);
        match.emplace_back(before.axes.size());
        before.axes.push_back(axis);
        after.axes.push_back(same == output.info.axes.end() ? Axis{} : *same);
    }
    return calibration_differences(before, after, match);
}

// An output may say it in the same words, or keep the metadata that it was read from.
bool holds_meaning(const Description& source, const Description& output, size_t number,
                   const HeldMetadata& held) {
    return source.meaning.is_null() || source.meaning == output.meaning ||
           (source.metadata && held.lacks(number, *source.metadata).empty());
}

} // namespace

void Coverage::add_source(const Description& source) {
    const auto is_new = [&](const std::string& part) { return noted_.insert(part).second; };
    std::ranges::copy_if(source.not_covered, std::back_inserter(not_covered_), is_new);
    std::ranges::copy_if(source.uncertain, std::back_inserter(uncertain_), is_new);
    if (takes_inventory_) {
        std::ranges::copy(source.inventories, std::back_inserter(inventories_));
    }
}

void Coverage::add_output(size_t number, const Description& expected, const Description& output,
                          const std::string& label) {
    for (const Margin& margin : listed(expected.margins)) {
        if (const std::string title = margin_title(margin.name);
            margin_named(output.margins, margin.name) == nullptr && noted_.insert(title).second) {
            not_covered_.push_back(title);
        }
    }
    if (!takes_inventory_) {
        return;
    }
    has_output_ = true;
    held_.add(number, output.metadata);
    if (std::exchange(last_shared_, output.shared_metadata) != output.shared_metadata) {
        held_.add(0, output.shared_metadata);
    }
    std::vector<std::string> lost = lost_on_short_axes(expected.info, output);
    if (!holds_meaning(expected, output, number, held_)) {
        for (const auto& [kind, value] : expected.meaning.items()) {
            lost.push_back(fmt::format("the source's {} is not in the output: {}",
                                       kind == "intensity" ? "intensity scaling" : kind,
                                       ascii_json(value).substr(0, 200)));
        }
    }
    for (const std::string& difference : lost) {
        calibration_.push_back(label.empty() ? difference
                                             : fmt::format("{}: {}", label, difference));
    }
}

void Coverage::add_proved_map() {
    held_.add(0, std::make_shared<const Json>(Json{{proved_map_key, true}}));
}

void Coverage::report(Verdict& verdict) const {
    if (takes_inventory_ && !has_output_ && !verdict.passed()) {
        return; // an output that did not open lacks everything
    }
    Inventory inventory(held_);
    for (const TakeInventory& take : inventories_) {
        try {
            take(inventory);
        } catch (const SystemError&) {
            throw;
        } catch (const Error& error) {
            inventory.add_data(fmt::format("what cannot be looked at ({})", error.what()));
        }
    }
    std::ranges::copy(not_covered_, std::back_inserter(verdict.not_covered));
    std::ranges::copy_if(inventory.data(), std::back_inserter(verdict.not_covered),
                         [&](const std::string& part) { return !noted_.contains(part); });
    verdict.not_kept = inventory.notes();
    std::ranges::copy(calibration_, std::back_inserter(verdict.calibration));
}

Metadata split_record(const Axis& axis, int64_t index) {
    if (!is_calibrated(axis)) {
        return nullptr;
    }
    return std::make_shared<const Json>(
        Json{{"split", {{"axis", axes_json({axis})[0]}, {"index", index}}}});
}

} // namespace dicer
