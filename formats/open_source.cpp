#include "formats/open_source.h"

#include "core/array/text.h"
#include "formats/derived.h"
#include "formats/indices/index_file.h"
#include "formats/table.h"

#include <algorithm>
#include <array>
#include <set>

namespace dicer {
namespace {

Dataset open_union(const SourceRequest& request, const Resources& resources) {
    const Dataset tags = open_extra(request.tags, resources);
    const ArrayInfo& info = tags.description.info;
    if (!is_integer(info.type) && info.type.kind != Kind::boolean) {
        fail("--tags {} holds {}; tags are integers", request.tags, type_name(info.type));
    }
    if (request.members.size() > 256) {
        fail("--member is given {} times; the limit is 256", request.members.size());
    }
    Description like{.format = "union", .info = info};
    std::vector<Dataset> inputs;
    std::vector<Alternative> alternatives;
    for (const std::string& name : request.members) {
        if (lower_case(name) == "missing" || lower_case(name) == "nothing") {
            alternatives.push_back({{parse_member(name)}});
            continue;
        }
        const Dataset input = open_extra(name, resources);
        const ArrayInfo& member = input.description.info;
        const bool is_tuple = member.rank() == info.rank() + 1;
        if (Shape(member.shape.begin(), member.shape.end() - (is_tuple ? 1 : 0)) != info.shape) {
            fail("--member {} has shape {}, and the tags have {}; only a tuple has one more axis",
                 name, to_text(member.shape), to_text(info.shape));
        }
        alternatives.push_back({is_tuple
                                    ? std::vector{tuple_member(member.type, member.shape.back())}
                                    : members_of(member.type),
                                inputs.size()});
        inputs.push_back(is_tuple ? folded(input) : input);
        if (!is_tuple && std::ranges::all_of(like.info.axes, &Axis::guessed)) {
            like.info = member;
        }
    }
    return union_dataset(tags, request.tags, inputs, alternatives, like);
}

// A mask has the shape that the source is stored with, or the one that its options give it.
Dataset masked(const Dataset& source, const Shape& stored_shape, const Recipe& recipe,
               const std::string& name, bool masks_padding, const Resources& resources) {
    const Dataset mask = open_extra(name, resources);
    const ArrayInfo& info = mask.description.info;
    const ArrayInfo& wanted = source.description.info;
    if (!is_numeric(info.type) || (info.shape != stored_shape && info.shape != wanted.shape)) {
        fail("--mask {} is {} of {}; it must be numbers of the source's shape, {}", name,
             to_text(info.shape), type_name(info.type), to_text(stored_shape));
    }
    Recipe to_tags =
        make_recipe({.astype = "bool", .fill = masks_padding ? "1" : "0", .force = true}, info);
    if (info.shape == stored_shape) {
        to_tags.select = recipe.select;
        to_tags.padded = recipe.padded;
        to_tags.order = recipe.order;
        to_tags.result = make_array_info(wanted.shape, to_tags.type);
    }
    return union_dataset(following(mask, to_tags), name, {source},
                         {{members_of(wanted.type), 0}, {{missing_member()}}}, source.description);
}

void note_left_out(Description& result, const Description& stored, const SourceRequest& request,
                   const Recipe& recipe) {
    if (recipe.select != parse_selection("", stored.info)) {
        result.not_covered.push_back("the elements outside --select " + request.recipe.select);
    }
    if (!stored.levels.empty() && stored.levels[0] != stored.info.shape) {
        result.not_covered.emplace_back("level 0");
    }
    if (recipe.force && recipe.type != stored.info.type) {
        result.not_covered.emplace_back("what --force rounds, clamps or lets pass for missing");
    }
    if (!request.mask.empty()) {
        result.not_covered.emplace_back("the values under --mask");
    }
}

OpenedSource with_options(const Dataset& stored, const SourceRequest& request,
                          const Resources& resources) {
    RecipeOptions options = request.recipe;
    const bool masks_padding = !request.mask.empty() && lower_case(options.fill) == "missing";
    options.fill = masks_padding ? "" : options.fill;
    const Recipe recipe = make_recipe(options, stored.description.info);
    OpenedSource opened{following(stored, recipe), recipe.fill};
    if (!request.mask.empty()) {
        opened.dataset = masked(opened.dataset, stored.description.info.shape, recipe, request.mask,
                                masks_padding, resources);
    }
    note_left_out(opened.dataset.description, stored.description, request, recipe);
    if (stored.spool) {
        opened.dataset.spool = [=] {
            return with_options(stored.spool(), request, resources).dataset;
        };
    }
    return opened;
}

size_t parse_axis(const std::string& text, const ArrayInfo& field) {
    const auto number = to_number<int64_t>(text.empty() ? "0" : text);
    const auto rank = static_cast<int64_t>(field.rank());
    if (number && (*number < -rank || *number >= rank)) {
        fail("the field has {} axes, so there is no axis {}", rank, *number);
    }
    return number ? static_cast<size_t>((*number + rank) % rank) : axis_named(field.axes, text);
}

Indexing read_indexing(const IndexOptions& options, Description& field,
                       const Resources& resources) {
    constexpr std::array<std::string_view, 2> orders{"levels-first", "levels-last"};
    constexpr std::array<std::string_view, 2> bases{"0", "1"};
    const auto choice = [](std::string_view flag, const std::string& text, const auto& names) {
        return text.empty() ? 0 : concerning(flag, [&] { return parse_choice(text, names); });
    };
    Indexing indexing{
        .axis = concerning("--axis", [&] { return parse_axis(options.axis, field.info); }),
        .levels_last = choice("--buffer", options.buffer, orders) == 1};
    const IndexRules rules{field.info.shape[indexing.axis],
                           static_cast<int64_t>(choice("--base", options.base, bases)),
                           !options.into.empty()};
    indexing.indices = std::make_shared<const std::vector<int64_t>>(
        read_indices(options.indices, rules, resources, field.notices));
    field.files.emplace_back(options.indices);
    return indexing;
}

// A buffer may hold fewer members than the union that it goes into.
Dataset fitted_buffer(const Dataset& buffer, const ArrayInfo& wanted, const std::string& name) {
    const ArrayInfo& info = buffer.description.info;
    if (info.shape != wanted.shape) {
        fail(
            "{} has shape {}, and these indices into this field need {}; check --buffer and --axis",
            name, to_text(info.shape), to_text(wanted.shape));
    }
    if (info.type == wanted.type) {
        return buffer;
    }
    std::vector<Alternative> alternatives{{members_of(info.type), 0}};
    for (const Member& member : wanted.type.members) {
        alternatives.push_back({{member}});
    }
    if (!is_union(wanted.type) || union_of(alternatives) != wanted.type) {
        fail("{} holds {}, and the field holds {}; --astype converts the buffer", name,
             type_name(info.type), type_name(wanted.type));
    }
    return union_dataset(constant_dataset(info.shape, {}, zero_value({})), name, {buffer},
                         alternatives, buffer.description);
}

// The source options go to the buffer or, if there is only a value, to the field.
Dataset open_scatter(const SourceRequest& request, const Resources& resources) {
    const IndexOptions& options = request.indexing;
    if (request.name.empty() == options.value.empty()) {
        fail("a scatter takes either a BUFFER or --value");
    }
    SourceRequest main = request;
    main.name = request.name.empty() ? options.into : request.name;
    main.indexing = {};
    const Dataset opened = seekable(open_source(main, resources).dataset);
    Dataset field = request.name.empty() ? opened : open_extra(options.into, resources);
    const Indexing indexing = read_indexing(options, field.description, resources);
    const ArrayInfo wanted = buffer_info(field.description.info, indexing);
    if (request.name.empty()) {
        const Value value =
            concerning("--value", [&] { return parse_value(options.value, wanted.type); });
        return scattered(field, std::nullopt, value, indexing, resources);
    }
    return scattered(field, fitted_buffer(opened, wanted, request.name), {}, indexing, resources);
}

void check_combination(const SourceRequest& request) {
    const IndexOptions& options = request.indexing;
    if (options.indices.empty() &&
        !(options.axis + options.buffer + options.base + options.into).empty()) {
        fail("--axis, --buffer, --base and --into need --indices");
    }
    if (options.into.empty() && !options.value.empty()) {
        fail("--value needs --into");
    }
    if (request.tags.empty() != request.members.empty() ||
        (!request.tags.empty() && !request.name.empty())) {
        fail("--tags and --member go together, in place of SRC");
    }
}

} // namespace

OpenedSource open_source(const SourceRequest& request, const Resources& resources) {
    check_combination(request);
    OpenedSource opened;
    if (!request.indexing.into.empty()) {
        opened.dataset = open_scatter(request, resources);
        opened.fill =
            make_recipe({.fill = request.recipe.fill}, opened.dataset.description.info).fill;
    } else {
        const Dataset stored = request.tags.empty()
                                   ? open_dataset(request.name, request.open, resources)
                                   : open_union(request, resources);
        const bool needs_seeking = !(request.mask + request.indexing.indices).empty();
        opened = with_options(needs_seeking ? seekable(stored) : stored, request, resources);
        if (!request.indexing.indices.empty()) {
            const Indexing indexing =
                read_indexing(request.indexing, opened.dataset.description, resources);
            opened.dataset = gathered(opened.dataset, indexing, resources);
        }
    }
    if (const ElementType& type = opened.dataset.description.info.type; is_union(type)) {
        opened.fill = zero_value(type); // a union's padding is always selector 0
    }
    return opened;
}

bool takes_all_arrays(const SourceRequest& request) {
    return lower_case(request.open.array) == "all";
}

std::vector<OpenedSource> open_sources(const SourceRequest& request, const Resources& resources) {
    if (!takes_all_arrays(request)) {
        return {open_source(request, resources)};
    }
    SourceRequest each = request;
    each.open.array.clear();
    std::vector<std::string> names;
    try {
        const Dataset usual = open_dataset(request.name, each.open, resources);
        names = usual.description.parts;
        if (names.size() <= 1) {
            return {with_options(usual, each, resources)};
        }
    } catch (const Ambiguous& several) {
        names = several.arrays;
    }
    if (request.name == "-" || std::filesystem::is_other(request.name)) {
        fail("--array all needs a file, as a pipe can be read only once");
    }
    std::set<std::string> covered;
    for (const std::string& name : names) {
        covered.insert("array " + name);
    }
    std::vector<OpenedSource> parts;
    for (const std::string& name : names) {
        each.open.array = name;
        each.open.lists_others = parts.empty();
        parts.push_back(concerning("array " + name, [&] { return open_source(each, resources); }));
        parts.back().array = name;
        Description& description = parts.back().dataset.description;
        std::erase_if(description.not_covered, [&](const std::string& item) {
            return covered.contains(item) || item == "the image at the root";
        });
        description.arrays = description.parts = {};
        if (const Metadata& first = parts[0].dataset.description.metadata;
            first && description.metadata && *first == *description.metadata) {
            description.metadata = first;
        }
    }
    return parts;
}

std::vector<Description> descriptions_of(const std::vector<OpenedSource>& parts) {
    std::vector<Description> descriptions;
    for (const OpenedSource& part : parts) {
        const Description& own = part.dataset.description;
        if (descriptions.empty() || descriptions.back().files != own.files ||
            descriptions.back().members != own.members) {
            descriptions.push_back(own);
        }
    }
    return descriptions;
}

} // namespace dicer
