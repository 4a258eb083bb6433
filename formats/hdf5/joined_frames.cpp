#include "formats/hdf5/joined_frames.h"

#include "core/system/scouts.h"

#include <algorithm>
#include <memory>

namespace dicer::hdf5 {
namespace {

using SharedParts = std::shared_ptr<const FrameParts>;

class JoinedReader : public Reader {
public:
    JoinedReader(SharedParts parts, ElementKernels& kernels)
        : parts_(std::move(parts)), kernels_(kernels) {}

    void read(const Box& box, const View& out) override {
        const Shape& starts = parts_->starts;
        for (Box run = box; run.origin[0] < box.end(0); run.origin[0] += run.shape[0]) {
            const size_t part =
                std::ranges::upper_bound(starts, run.origin[0]) - starts.begin() - 1;
            if (!reader_ || part != part_) {
                reader_.reset();
                source_ = parts_->open(part).source();
                reader_ = source_.open(kernels_);
                part_ = part;
            }
            run.shape[0] = std::min(box.end(0), starts[part + 1]) - run.origin[0];
            Box within = run;
            within.origin[0] -= starts[part];
            reader_->read(within, out.from(run.origin, box.origin));
        }
    }

private:
    SharedParts parts_;
    ElementKernels& kernels_;
    size_t part_ = 0;
    Source source_;
    std::unique_ptr<Reader> reader_;
};

// `verify`'s way, which goes through all the parts and takes what each has of the box.
class PlainJoined {
public:
    explicit PlainJoined(SharedParts parts) : parts_(std::move(parts)) {}

    void operator()(const Box& box, Bytes out) {
        const Shape& starts = parts_->starts;
        const int64_t frame_bytes = std::ssize(out) / box.shape[0];
        for (size_t part = 0; part + 1 < starts.size(); ++part) {
            Box own = box;
            own.origin[0] = std::max<int64_t>(0, box.origin[0] - starts[part]);
            own.shape[0] = std::min(box.end(0), starts[part + 1]) - starts[part] - own.origin[0];
            if (own.shape[0] <= 0) {
                continue;
            }
            if (!read_ || part != part_) {
                read_ = nullptr;
                read_ = parts_->open(part).plain().open();
                part_ = part;
            }
            read_(own, out.first(own.shape[0] * frame_bytes));
            out = out.subspan(own.shape[0] * frame_bytes);
        }
    }

private:
    SharedParts parts_;
    size_t part_ = 0;
    PlainRead read_;
};

// `member` gives the scout of a part.
MakeScout joined_scout(const SharedParts& parts, const std::function<MakeScout(int64_t)>& member) {
    if (!member(0)) {
        return nullptr;
    }
    return [=] {
        return [=, members = MemberScout(member)](const Box& box, Wishes& wishes) mutable {
            const Shape& starts = parts->starts;
            int64_t part = std::ranges::upper_bound(starts, box.origin[0]) - starts.begin() - 1;
            for (; starts[part] < box.end(0); ++part) {
                Box own = box;
                own.origin[0] = std::max<int64_t>(0, box.origin[0] - starts[part]);
                own.shape[0] =
                    std::min(box.end(0), starts[part + 1]) - starts[part] - own.origin[0];
                members.announce(part, own, wishes);
            }
        };
    };
}

} // namespace

Dataset joined_frames(Description description, const FrameParts& given) {
    const auto parts = std::make_shared<const FrameParts>(given);
    const ArrayInfo info = description.info;
    const auto source = [parts, info] {
        Access access = parts->open(0).source().access;
        access.reader_bytes = std::max(access.reader_bytes, parts->reader_bytes);
        return Source{.info = info,
                      .access = access,
                      .open =
                          [parts](ElementKernels& kernels) {
                              return std::make_unique<JoinedReader>(parts, kernels);
                          },
                      .scout = joined_scout(
                          parts, [parts](int64_t n) { return parts->open(n).source().scout; })};
    };
    const auto plain = [parts, info] {
        PlainArray array = parts->open(0).plain();
        array.info = info;
        array.reader_bytes = std::max(array.reader_bytes, parts->reader_bytes);
        array.open = [parts] { return PlainJoined(parts); };
        array.scout =
            joined_scout(parts, [parts](int64_t n) { return parts->open(n).plain().scout; });
        array.file_of = [parts](const Shape& point) {
            const auto next = std::ranges::upper_bound(parts->starts, point[0]);
            return parts->open(next - parts->starts.begin() - 1).plain().file_of(point);
        };
        return array;
    };
    const auto storage = [parts](const VisitRange& visit) {
        for (size_t part = 0; part + 1 < parts->starts.size(); ++part) {
            parts->open(part).storage([&](StoredRange range) {
                range.box.origin[0] += parts->starts[part];
                visit(range);
            });
        }
    };
    return {.description = std::move(description),
            .source = source,
            .plain = plain,
            .storage = storage};
}

} // namespace dicer::hdf5
