#include "core/keep/rest_check.h"

#include "core/keep/index_reader.h"
#include "core/keep/range_list.h"
#include "core/keep/rebuilding.h"
#include "core/store/files.h"

#include <algorithm>
#include <cstring>
#include <unordered_map>

namespace dicer {
namespace {

constexpr size_t most_mismatches = 10;
constexpr int64_t comparing_step_bytes = MiB;

class Discarded : public Rebuilt {
public:
    void begin(const Listed& /*listed*/) override {}
    void take(ConstBytes /*bytes*/) override {}
    void omit(int64_t /*size*/) override {}
    void end_file() override {}
};

// Empty if there is not just one name at the top.
class OnlyTop {
public:
    void add(const std::string& name) {
        if (name.find('/') == std::string::npos) {
            name_ = std::exchange(is_first_, false) ? name : "";
        }
    }
    const std::string& name() const { return name_; }

private:
    std::string name_;
    bool is_first_ = true;
};

// Holds what is rebuilt against the source's files.
class SourceComparer : public Rebuilt {
public:
    // The source's one name at the top stands for `recorded_top`, as it may have been renamed.
    SourceComparer(const std::vector<SourceFile>& files, const std::string& recorded_top,
                   RangeList& compressed)
        : files_(files), compressed_(compressed), range_(compressed.take()),
          is_met_(files.size(), false) {
        OnlyTop top;
        for (const SourceFile& file : files) {
            top.add(file.listed.name);
        }
        is_renamed_ = !top.name().empty() && !recorded_top.empty() && top.name() != recorded_top;
        for (size_t n = 0; n < files.size(); ++n) {
            const std::string& name = files[n].listed.name;
            numbers_.emplace(is_renamed_ ? recorded_top + name.substr(top.name().size()) : name, n);
        }
    }

    void begin(const Listed& listed) override {
        file_.reset();
        const auto found = numbers_.find(listed.name);
        if (found == numbers_.end()) {
            return; // the output holds more than the source does
        }
        number_ = found->second;
        is_met_[number_] = true;
        position_ = 0;
        const Listed& now = files_[number_].listed;
        if (now.kind != listed.kind || now.size != listed.size || now.target != listed.target) {
            note("which has changed since its rest was kept");
        } else if (now.kind == Listed::Kind::file) {
            file_ = open_input_file(files_[number_].path);
        }
    }

    void take(ConstBytes bytes) override {
        while (file_ && !bytes.empty()) {
            const int64_t count = std::min(comparing_step_bytes, std::ssize(bytes));
            const Bytes now = buffer_.reserve(comparing_step_bytes).first(count);
            file_->read_at(position_, now);
            if (std::memcmp(now.data(), bytes.data(), now.size()) != 0) {
                note(
                    fmt::format("which differs from what was kept, first at byte {}",
                                position_ + (std::ranges::mismatch(now, bytes).in1 - now.begin())));
            }
            position_ += count;
            bytes = bytes.subspan(now.size());
        }
    }

    // For bytes that another process compares.
    void skip(int64_t size) { position_ += size; }

    void omit(int64_t size) override {
        while (file_ && range_ &&
               std::pair(range_->file, range_->offset + range_->size) <=
                   std::pair(number_, position_)) {
            range_ = compressed_.take();
        }
        if (file_ && !(range_ && range_->file == number_ && range_->offset <= position_ &&
                       position_ + size <= range_->offset + range_->size)) {
            note(fmt::format("whose {} bytes at {} were not kept, and are not pixels that were "
                             "compared",
                             size, position_));
        }
        position_ += size;
    }

    void end_file() override { file_.reset(); }

    void finish(RestFindings& findings) {
        const bool is_related = !is_renamed_ && std::ranges::count(is_met_, true) > 0;
        for (number_ = 0; number_ < files_.size(); ++number_) {
            if (!is_met_[number_]) {
                note("which was not there when the rest was kept");
            }
        }
        findings.holds_source = mismatches_.empty();
        if (is_related) { // and otherwise the rest is that of another source
            findings.not_covered = mismatches_;
        }
    }

private:
    void note(const std::string& how) {
        if (mismatches_.size() < most_mismatches) {
            mismatches_.push_back(fmt::format("{}, {}", files_[number_].listed.name, how));
        }
        file_.reset();
    }

    const std::vector<SourceFile>& files_;
    RangeList& compressed_;
    std::optional<PlacedRange> range_;
    std::unordered_map<std::string, size_t> numbers_;
    bool is_renamed_ = false;
    std::vector<bool> is_met_;
    std::vector<std::string> mismatches_;
    // The file that is being compared, until it is found to differ.
    size_t number_ = 0;
    std::optional<File> file_;
    int64_t position_ = 0;
    Buffer buffer_;
};

std::string recorded_top(const StoredRest& rest) {
    OnlyTop top;
    IndexReader index(rest);
    while (const auto item = index.next()) {
        if (const auto* listed = std::get_if<Listed>(&*item)) {
            top.add(listed->name);
        }
    }
    return top.name();
}

void compare_index(const StoredRest& rest, SourceComparer& comparer) {
    IndexReader index(rest);
    while (const auto item = index.next()) {
        if (const auto* listed = std::get_if<Listed>(&*item)) {
            comparer.begin(*listed);
        } else if (const auto* stored = std::get_if<FromRest>(&*item)) {
            comparer.skip(stored->size);
        } else if (const auto* mapped = std::get_if<FromArray>(&*item)) {
            comparer.skip(mapped->size());
        } else if (const auto* omitted = std::get_if<Omitted>(&*item)) {
            comparer.omit(omitted->size);
        }
    }
}

// Empty for a source that no rest can have been made from, such as a stream.
std::optional<std::vector<SourceFile>> files_of(const Original& original) {
    try {
        return original.files();
    } catch (const SystemError&) {
        throw;
    } catch (const Error&) {
        return std::nullopt;
    }
}

void prove(const Container& output, const std::optional<Original>& original, bool reads_bytes,
           Resources resources, Progress& progress, RestFindings& findings) {
    const StoredRest rest = output.rest();
    const RestRecord record = parse_rest_record(rest.record);
    const bool has_omissions = record.files_with_omissions > 0;
    const std::string top = recorded_top(rest);
    if (const auto files = original ? files_of(*original) : std::nullopt) {
        RangeList compressed(*files, {.compressed = true}, resources.spill_folder);
        if (has_omissions) {
            original->for_each_array([&](const Dataset& array) { compressed.add("", array); });
        }
        resources.held += std::ssize(*files) * source_file_bytes + comparing_step_bytes +
                          (has_omissions ? range_list_bytes : 0);
        SourceComparer comparer(*files, top, compressed);
        if (reads_bytes) {
            rebuild(output, rest, comparer, resources, progress);
        } else {
            compare_index(rest, comparer);
        }
        comparer.finish(findings);
    } else if (reads_bytes) {
        Discarded nowhere;
        rebuild(output, rest, nowhere, resources, progress);
    }
    findings.way_back =
        original && !findings.holds_source ? WayBack::to_another_source : record.way_back();
}

} // namespace

RestFindings check_rest(const Container& output, const std::optional<Original>& original,
                        const Portion& portion, const Resources& resources, Progress& progress) {
    RestFindings findings;
    if (!output.rest) {
        return findings;
    }
    Check check{"rest"};
    try {
        prove(output, original, portion.number == 0, resources, progress, findings);
    } catch (const Damage& damage) {
        check.failures.emplace_back(damage.what());
    }
    findings.checks.push_back(check);
    return findings;
}

bool lists_files(const StoredRest& rest, const std::vector<SourceFile>& files) {
    size_t count = 0;
    IndexReader index(rest);
    while (auto item = index.next()) {
        const auto* listed = std::get_if<Listed>(&*item);
        if (listed == nullptr) {
            continue;
        }
        if (count == files.size()) {
            return false;
        }
        const Listed& now = files[count++].listed;
        if (now.name != listed->name || now.kind != listed->kind || now.size != listed->size ||
            now.target != listed->target ||
            (now.kind == Listed::Kind::file && now.modified != listed->modified)) {
            return false;
        }
    }
    return count == files.size();
}

} // namespace dicer
