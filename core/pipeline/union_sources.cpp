#include "core/pipeline/union_sources.h"

#include "core/kernels/box_copier.h"
#include "core/kernels/cast.h"
#include "core/kernels/element_kernels.h"
#include "core/pipeline/combine.h"
#include "core/system/scouts.h"

namespace dicer {
namespace {

// The choices without their data, and the selector tables that they point to.
struct ChoiceTable {
    std::vector<Choice> choices;
    std::vector<std::vector<std::uint8_t>> selectors;
};

std::shared_ptr<const ChoiceTable> choice_table(const ElementType& type,
                                                const std::vector<Source>& inputs,
                                                const std::vector<Alternative>& alternatives) {
    auto table = std::make_shared<ChoiceTable>();
    for (const Alternative& alternative : alternatives) {
        auto& selectors = table->selectors.emplace_back();
        for (const Member& member : alternative.members) {
            selectors.push_back(*selector_of(type, member.name));
        }
        const int64_t stride = alternative.input ? inputs[*alternative.input].info.type.bytes : 0;
        const bool is_nested = selectors.size() > 1;
        table->choices.push_back(
            {nullptr, stride, is_nested ? stride - 1 : alternative.members[0].bytes(), selectors[0],
             is_nested ? selectors.data() : nullptr, selectors.size()});
    }
    return table;
}

} // namespace

Source union_source(Source tags, std::vector<Source> inputs,
                    const std::vector<Alternative>& alternatives, const std::string& tags_name) {
    const ElementType type = union_of(alternatives);
    const ElementType tag_type = tags.info.type;
    const auto table = choice_table(type, inputs, alternatives);
    inputs.insert(inputs.begin(), std::move(tags));
    return combined(
        std::move(inputs), type,
        [=](const Packing& packing, std::span<const ConstBytes> in, Bytes out) {
            std::vector<Choice> choices = table->choices;
            for (size_t n = 0; n < choices.size(); ++n) {
                choices[n].data =
                    alternatives[n].input ? in[*alternatives[n].input + 1].data() : nullptr;
            }
            std::vector<std::byte> narrow(static_cast<size_t>(element_count(packing.box.shape)));
            const auto too_wide = cast_elements(tag_type, in[0], {}, narrow);
            const auto unknown = packing.kernels.pack(narrow, choices, type.bytes, out);
            if (too_wide || unknown) {
                const int64_t at =
                    std::min(too_wide.value_or(max_array_bytes), unknown.value_or(max_array_bytes));
                damaged("{}: the selector at index [{}] is {}, out of range for {} members",
                        tags_name, to_text(packing.point(at)),
                        value_text(in[0].subspan(at * tag_type.bytes), tag_type), choices.size());
            }
        });
}

Source folded(Source inner) {
    const size_t last = inner.info.rank() - 1;
    const int64_t count = inner.info.shape[last];
    const int64_t part_bytes = inner.info.type.bytes;
    Source source = inner;
    source.info = make_array_info({inner.info.shape.begin(), inner.info.shape.end() - 1},
                                  element_type(Kind::opaque, checked_product(count, part_bytes)));
    source.access.block.pop_back();
    source.access.anchor.pop_back();
    std::erase(source.access.order, last);
    source.scout = folded_scout(inner.scout, count);
    source.open = [=, open = std::move(inner.open)](ElementKernels& kernels) {
        return make_reader([=, reader = open(kernels)](Box box, View out) {
            box.origin.push_back(0);
            box.shape.push_back(count);
            out.strides.push_back(part_bytes);
            reader->read(box, out);
        });
    };
    return source;
}

Source constant_source(const Shape& shape, const ElementType& type, const Value& value) {
    return {make_array_info(shape, type), block_access(Shape(shape.size(), 1), 0),
            [value](ElementKernels&) {
                return make_reader(
                    [value](const Box& box, const View& out) { fill_box(box.shape, out, value); });
            }};
}

Source with_missing(Source inner, const Value& sentinel) {
    const ElementType plain = inner.info.type;
    return combined({std::move(inner)}, union_of({missing_member(), members_of(plain)[0]}),
                    [=](const Packing& packing, std::span<const ConstBytes> in, Bytes out) {
                        packing.kernels.mark(plain, sentinel, in[0], out);
                    });
}

Source without_missing(Source inner, const Value& sentinel, bool force) {
    const ElementType plain = part_type(inner.info.type.members.back());
    const auto present = static_cast<std::uint8_t>(inner.info.type.members.size() - 1);
    return combined({std::move(inner)}, plain,
                    [=](const Packing& packing, std::span<const ConstBytes> in, Bytes out) {
                        if (const auto at =
                                packing.kernels.unmark(plain, sentinel, present, in[0], out);
                            at && !force) {
                            fail("--fill-missing: the element at [{}] is present and equals {}, so "
                                 "it would pass "
                                 "for missing; choose another value, or add --force",
                                 to_text(packing.point(*at)), value_text(sentinel, plain));
                        }
                    });
}

} // namespace dicer
