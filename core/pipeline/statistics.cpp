#include "core/pipeline/statistics.h"

#include "core/array/union_type.h"

#include "core/pipeline/flat_io.h"
#include "core/pipeline/run.h"

#include <map>
#include <mutex>

namespace dicer {
namespace {

// The records of a run that belong to one member; all of them if `selector` is negative.
struct MemberRecords {
    ConstBytes records;
    int64_t record_bytes;
    int selector;

    bool has(const std::byte* record) const {
        return selector < 0 || std::to_integer<int>(record[record_bytes - 1]) == selector;
    }
};

template <class T> void widen_range(Statistics& total, T low, T high) {
    if (total.min.empty()) {
        total.min.resize(sizeof(T));
        total.max.resize(sizeof(T));
    } else {
        low = number(low) < number(load<T>(total.min.data())) ? low : load<T>(total.min.data());
        high = number(high) > number(load<T>(total.max.data())) ? high : load<T>(total.max.data());
    }
    store(total.min.data(), low);
    store(total.max.data(), high);
}

template <class T> void add_numbers(const MemberRecords& run, int64_t parts, Statistics& total) {
    // Exact for the short integers of one chunk; the rest get 64 bits of precision.
    using Sum = std::conditional_t<std::is_integral_v<T> && sizeof(T) <= 4, int64_t, long double>;
    Complex<Sum> sum{};
    int64_t summed = 0;
    int64_t seen = 0;
    T low{};
    T high{};
    const std::byte* end = run.records.data() + run.records.size();
    for (const std::byte* record = run.records.data(); record != end; record += run.record_bytes) {
        for (int64_t part = 0; part < parts && run.has(record); ++part, ++seen) {
            const T value = load<T>(record + part * sizeof(T));
            if constexpr (is_complex<T>) {
                if (!std::isnan(value.real) && !std::isnan(value.imag)) {
                    sum = {sum.real + value.real, sum.imag + value.imag};
                    ++summed;
                }
            } else if (!is_float<T> || !std::isnan(number(value))) {
                low = summed == 0 || number(value) < number(low) ? value : low;
                high = summed == 0 || number(value) > number(high) ? value : high;
                sum.real += static_cast<Sum>(number(value));
                ++summed;
            }
        }
    }
    total.count += seen / parts;
    total.nan_count += seen - summed;
    total.summed += summed;
    total.sum = {total.sum.real + sum.real, total.sum.imag + sum.imag};
    if constexpr (!is_complex<T>) {
        if (summed > 0) {
            widen_range(total, low, high);
        }
    }
}

void add_run(const MemberRecords& run, const Member& member, Statistics& total) {
    if (is_numeric(part_type(member))) {
        visit_numeric(part_type(member), [&]<class T>(T) {
            add_numbers<T>(run, std::max<int64_t>(1, member.count), total);
        });
        return;
    }
    for (int64_t at = 0; at < std::ssize(run.records); at += run.record_bytes) {
        total.count += run.has(&run.records[at]) ? 1 : 0;
    }
}

void merge(const Member& member, const Statistics& more, Statistics& total) {
    total.count += more.count;
    total.nan_count += more.nan_count;
    total.summed += more.summed;
    total.sum = {total.sum.real + more.sum.real, total.sum.imag + more.sum.imag};
    if (!more.min.empty()) {
        visit_numeric(part_type(member), [&]<class T>(T) {
            if constexpr (!is_complex<T>) {
                widen_range(total, load<T>(more.min.data()), load<T>(more.max.data()));
            }
        });
    }
}

// Chunks are measured side by side and added up in order, so the sums do not depend on timing.
class MeasuringSink : public Sink {
public:
    MeasuringSink(const ElementType& type, Grid grid)
        : type_(type), members_(members_of(type)), grid_(std::move(grid)),
          totals_(members_.size()) {}

    Write place(const ChunkId& id, ConstBytes /*encoded*/) override {
        return [this, shape = id.box.shape, number = placed_++](ConstBytes chunk) {
            const Shape strides = packed_strides(grid_.chunk, type_.bytes, grid_.order);
            const Shape run = common_run(shape, type_.bytes, strides, strides);
            std::vector<Statistics> found(members_.size());
            for (const Box& part : Tiling(whole(shape), run)) {
                const ConstBytes records = chunk.subspan(offset_of(part.origin, strides),
                                                         element_count(run) * type_.bytes);
                for (size_t m = 0; m < members_.size(); ++m) {
                    add_run({records, type_.bytes, is_union(type_) ? static_cast<int>(m) : -1},
                            members_[m], found[m]);
                }
            }
            add_in_turn(number, std::move(found));
        };
    }

    const std::vector<Statistics>& totals() const { return totals_; }

private:
    void add_in_turn(int64_t number, std::vector<Statistics> found) {
        const std::scoped_lock lock(mutex_);
        waiting_[number] = std::move(found);
        for (; waiting_.contains(added_); waiting_.erase(added_++)) {
            for (size_t m = 0; m < members_.size(); ++m) {
                merge(members_[m], waiting_[added_][m], totals_[m]);
            }
        }
    }

    ElementType type_;
    std::vector<Member> members_;
    Grid grid_;
    int64_t placed_ = 0;
    std::mutex mutex_;
    std::map<int64_t, std::vector<Statistics>> waiting_;
    int64_t added_ = 0;
    std::vector<Statistics> totals_;
};

class FindingSink : public Sink {
public:
    using Found = std::function<void(std::span<const int64_t>)>;

    FindingSink(int64_t record_bytes, std::uint8_t selector, const Found& found)
        : record_bytes_(record_bytes), selector_(selector), found_(found) {}

    Write place(const ChunkId& id, ConstBytes records) override {
        constexpr size_t batch = 4096;
        std::vector<int64_t> indices;
        for (int64_t i = 0, count = element_count(id.box.shape); i < count; ++i, ++next_) {
            if (records[(i + 1) * record_bytes_ - 1] == std::byte{selector_}) {
                indices.push_back(next_);
            }
            if (indices.size() == batch || i + 1 == count) {
                found_(indices);
                indices.clear();
            }
        }
        return nullptr;
    }

private:
    int64_t record_bytes_;
    std::uint8_t selector_;
    const Found& found_;
    int64_t next_ = 0;
};

Plan plain_plan(const Source& source, const AxisOrder& order, bool in_order,
                const Resources& resources) {
    return make_plan(source.info, source.access,
                     flat_target(source.info, source.access, order, in_order), resources);
}

} // namespace

std::vector<Statistics> measure(const Source& source, const Resources& resources,
                                Progress& progress) {
    const Plan plan = plain_plan(source, source.access.order, false, resources);
    MeasuringSink sink(source.info.type, plan.target.levels[0]);
    run_plan(plan, source, sink, resources.spill_folder, progress);
    return sink.totals();
}

void find_members(const Source& source, std::uint8_t selector, const Resources& resources,
                  Progress& progress, const std::function<void(std::span<const int64_t>)>& found) {
    FindingSink sink(source.info.type.bytes, selector, found);
    run_plan(plain_plan(source, c_order(source.info.rank()), true, resources), source, sink,
             resources.spill_folder, progress);
}

} // namespace dicer
