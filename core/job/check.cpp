#include "core/job/check.h"

#include "core/dataset/derived.h"
#include "core/dataset/source_arrays.h"
#include "core/job/keep_option.h"
#include "core/job/units.h"

#include <algorithm>
#include <set>

namespace dicer {
namespace {

// By name where the output kept the names, and otherwise by position.
std::vector<std::string> counterparts(const std::vector<Entry>& entries,
                                      const std::vector<std::string>& in_output) {
    std::vector<std::string> ids(entries.size());
    std::ranges::transform(entries, ids.begin(), &Entry::id);
    const std::set present(in_output.begin(), in_output.end());
    std::vector<std::string> found;
    for (const std::string& path : leaf_paths(ids)) {
        if (present.contains(path) || present.contains("/" + path)) {
            found.push_back(present.contains(path) ? path : "/" + path);
        }
    }
    return found.size() == entries.size() ? found : in_output;
}

Verdict check_alone(const VerifyRequest& request, const Context& context, Progress& progress) {
    const OpenOptions& options = request.source.open;
    const OutputCheck output(request.source.name, options, context);
    const auto ids = options.array.empty() ? output.ids() : std::vector{options.array};
    std::optional<Verdict> verdict;
    for (const std::string& id : ids) {
        merge(verdict, output.check({.array = id, .portion = request.portion}, progress),
              ids.size() > 1 ? id : "");
    }
    output.check_rest(std::nullopt, request.portion, progress, *verdict);
    return *verdict;
}

class Comparison {
public:
    Comparison(const VerifyRequest& request, const Context& context, Progress& progress)
        : request_(request), context_(context), progress_(progress),
          sources_(request.source, context, true) {
        sources_.spool();
    }

    Verdict run() {
        for_each_unit(request_.output, split_axis(), [&](const Unit& unit) {
            for (const Destination& destination : unit) {
                compare(destination);
            }
        });
        if (holds_source_) {
            not_covered_.clear();
            verdict_->calibration.clear();
        }
        std::ranges::copy(verdict_->not_covered, std::back_inserter(not_covered_));
        verdict_->not_covered = not_covered_;
        if (request_.whole) {
            Check check{"whole source", verdict_->calibration};
            for (const std::string& part : not_covered_) {
                check.failures.push_back("not in the output: " + part);
            }
            verdict_->checks.push_back(check);
        }
        return *verdict_;
    }

private:
    std::optional<SplitAxis> split_axis() {
        if (request_.split.empty()) {
            return std::nullopt;
        }
        if (sources_.size() > 1) {
            fail("--split does not go with --array all, as each output holds part of one array; "
                 "verify each array with --array NAME");
        }
        const ArrayInfo info = sources_.open(0).dataset.description.info;
        axis_ = concerning("--split", [&] { return axis_named(info.axes, request_.split); });
        if (info.shape[axis_] == 0) {
            fail("--split {}: the source has nothing along that axis", request_.split);
        }
        return SplitAxis{.name = request_.split,
                         .extent = [extent = info.shape[axis_]] { return extent; }};
    }

    // The part of one of the source's arrays that the output should hold.
    Dataset expected_in(const Destination& destination, size_t number) {
        Dataset array = sources_.open(number).dataset;
        for (const std::string& part : array.description.not_covered) {
            if (noted_.insert(part).second) {
                not_covered_.push_back(part);
            }
        }
        if (!destination.index) {
            return array;
        }
        const ArrayInfo& info = array.description.info;
        std::vector<Range> ranges = whole_ranges(info.shape);
        ranges[axis_] = {.start = *destination.index, .count = 1};
        return with_recipe(array, cropping(info, ranges));
    }

    void compare(const Destination& destination) {
        const std::string& name = destination.name;
        const Dataset first = expected_in(destination, 0);
        const OutputFormat* format = name == "-" ? &output_format(*context_.formats, name, "")
                                                 : output_named_like(*context_.formats, name);
        const OutputCheck output(name,
                                 format == nullptr ? OpenOptions{}
                                                   : reopening(*format, "", first.description.info),
                                 context_);
        const auto ids = sources_.size() > 1 ? counterparts(sources_.entries(), output.ids())
                                             : std::vector<std::string>{""};
        if (ids.size() != sources_.size()) {
            const std::string failure =
                fmt::format("the source has {} arrays, and the output is damaged or has {}",
                            sources_.size(), ids.size());
            merge(verdict_, {.checks = {{"arrays", {failure}}}}, "");
            return;
        }
        for (size_t n = 0; n < ids.size(); ++n) {
            const Dataset source = n == 0 ? first : expected_in(destination, n);
            const Expectation expected{
                .array = ids[n],
                .source = source.plain(),
                .to_be_deleted = request_.whole ? std::optional(source.description) : std::nullopt,
                .portion = request_.portion,
                .mark = request_.mark};
            merge(verdict_, output.check(expected, progress_), destination.index ? name : ids[n]);
        }
        if (!destination.index) {
            holds_source_ = output.check_rest(original_of(sources_, request_.source, context_),
                                              request_.portion, progress_, *verdict_);
        }
    }

    const VerifyRequest& request_;
    const Context& context_;
    Progress& progress_;
    SourceArrays sources_;
    size_t axis_ = 0; // of --split
    std::optional<Verdict> verdict_;
    std::vector<std::string> not_covered_;
    std::set<std::string> noted_;
    bool holds_source_ = false; // by its rest
};

} // namespace

Verdict run_verification(const VerifyRequest& request, const Context& context, Progress& progress) {
    return request.output.empty() ? check_alone(request, context, progress)
                                  : Comparison(request, context, progress).run();
}

} // namespace dicer
