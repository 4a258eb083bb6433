#include "core/dataset/margins.h"

#include "core/array/text.h"
#include "core/dataset/record.h"
#include "core/verify/packed.h"

#include <algorithm>
#include <iterator>
#include <tuple>

namespace dicer {
namespace {

// A reader may hold a chunk of a stored margin, and what it takes to decode that.
constexpr int64_t margin_reader_bytes = 256 * KiB;

} // namespace

Margins margins_of(std::vector<Margin> all) {
    return all.empty() ? nullptr : std::make_shared<const std::vector<Margin>>(std::move(all));
}

const std::vector<Margin>& listed(const Margins& margins) {
    static const std::vector<Margin> none;
    return margins ? *margins : none;
}

const Margin* margin_named(const Margins& margins, std::string_view name) {
    const auto found = std::ranges::find(listed(margins), name, &Margin::name);
    return found == listed(margins).end() ? nullptr : &*found;
}

std::string margin_title(std::string_view name) { return "the " + join(split(name, '_'), " "); }

std::string margins_text(const Margins& margins) {
    std::vector<std::string> parts;
    for (const Margin& margin : listed(margins)) {
        parts.push_back(fmt::format("{} ({} bytes each)", margin.name, margin.bytes));
    }
    return join(parts);
}

bool are_alike(const Margins& a, const Margins& b) {
    return std::ranges::equal(listed(a), listed(b), [](const Margin& one, const Margin& other) {
        return std::tie(one.name, one.bytes, one.axes) ==
               std::tie(other.name, other.bytes, other.axes);
    });
}

bool are_frame_axes(const AxisOrder& axes, const ArrayInfo& image) {
    return std::ranges::adjacent_find(axes, std::greater_equal{}) == axes.end() &&
           (axes.empty() || axes.back() < image.rank());
}

ArrayInfo margin_info(const Margin& margin, const ArrayInfo& image) {
    ArrayInfo info{.shape = permuted(image.shape, margin.axes)};
    for (const size_t d : margin.axes) {
        info.axes.push_back({.name = image.axes[d].name, .guessed = image.axes[d].guessed});
    }
    std::string name = "byte";
    while (std::ranges::count(info.axes, name, &Axis::name) > 0) {
        name += '_';
    }
    info.shape.push_back(margin.bytes);
    info.axes.push_back({.name = name, .guessed = true});
    return info;
}

PlainArray plain_margin(const Margin& margin, const ArrayInfo& image) {
    Shape block(margin.axes.size(), 1);
    block.push_back(margin.bytes);
    const auto open = [margin, rank = image.rank()] {
        return [axes = margin.axes, read = margin.open(), point = Shape(rank, 0),
                whole_margin = Value(static_cast<size_t>(margin.bytes))](const Box& box,
                                                                         Bytes out) mutable {
            const Shape frames(box.shape.begin(), box.shape.end() - 1);
            const int64_t width = box.shape.back();
            for (int64_t n = 0, count = element_count(frames); n < count; ++n) {
                const Shape index = unravel(n, frames);
                for (size_t d = 0; d < axes.size(); ++d) {
                    point[axes[d]] = box.origin[d] + index[d];
                }
                read(point, whole_margin);
                copy_bytes(std::span(whole_margin).subspan(box.origin.back(), width),
                           out.subspan(n * width));
            }
        };
    };
    return {.info = margin_info(margin, image),
            .block = block,
            .reader_bytes = margin_reader_bytes + 3 * margin.bytes,
            .open = open,
            .file_of = [name = margin.name](const Shape& /*point*/) { return name; }};
}

void settle_margins(const Margins& margins) {
    for (const Margin& margin : listed(margins)) {
        if (margin.settle) {
            margin.settle();
        }
    }
}

void note_dropped_margins(Description& description, const Margins& margins) {
    for (const Margin& margin : listed(margins)) {
        description.not_covered.push_back(margin_title(margin.name));
        description.notices.push_back("leaving out " + margin_title(margin.name));
    }
}

std::vector<Check> compare_margins(const Margins& source, const ArrayInfo& source_image,
                                   const Description& output, const Resources& resources) {
    std::vector<Check> checks;
    for (const Margin& expected : listed(source)) {
        const Margin* found = margin_named(output.margins, expected.name);
        if (found == nullptr) {
            continue;
        }
        Progress unseen;
        const Verdict verdict =
            verify(plain_margin(expected, source_image),
                   {.levels = {plain_margin(*found, output.info)}}, resources, unseen);
        Check& check = checks.emplace_back(Check{.name = expected.name});
        for (const Check& part : verdict.checks) {
            std::ranges::copy(part.failures, std::back_inserter(check.failures));
        }
    }
    return checks;
}

void record_margin(Json& record, const Margin& margin, const std::string& array) {
    record["margins"][margin.name] = {{"array", array}, {"axes", margin.axes}};
}

std::vector<RecordedMargin> recorded_margins(const Json& record, const std::string& path) {
    std::vector<RecordedMargin> all;
    for (const std::string_view known : {headers_name, trailers_name}) {
        const std::string name(known);
        const Json& entry = member(member(record, "margins"), name.c_str());
        if (entry.is_null()) {
            continue;
        }
        reading_json(margin_title(name), [&] {
            const Path own = (Path(path) / entry.at("array").get<std::string>()).lexically_normal();
            if (!own.empty() && *own.begin() != "..") {
                all.push_back({name, own, entry.at("axes").get<AxisOrder>()});
            }
        });
    }
    return all;
}

bool is_margin_record(const Json& record) { return member(record, "margin").is_string(); }

Json margin_record(const Margin& margin, const ArrayInfo& image, bool is_final) {
    const PlainArray array = plain_margin(margin, image);
    Json record = calibration_json(array.info);
    record["version"] = record_version;
    record["margin"] = margin.name;
    if (!is_final) {
        record["unfinished"] = true;
    } else if (margin.is_only_copy) {
        Progress unseen;
        record.update(origin_json(
            nullptr, StreamDigest{hash_array(array, {}, unseen), c_order(array.info.rank())}));
    }
    return record;
}

} // namespace dicer
