// NDTiff 2 and 3, of Micro-Manager and Pycro-Manager: NDTiff.index places the pages of its TIFFs.
#include "core/array/text.h"
#include "core/dataset/leniency.h"
#include "core/store/files.h"
#include "formats/tiff/dialects/dialects.h"
#include "formats/tiff/dialects/indexed_planes.h"

#include <algorithm>
#include <map>

namespace dicer::tiff {
namespace {

constexpr std::string_view ndtiff_index_name = "NDTiff.index";
constexpr int64_t most_index_bytes = 256 * MiB;

struct NdtiffEntry {
    std::string_view axes; // as JSON
    std::string_view file;
    int64_t pixels = 0;
};

// Two texts, each after its length, and eight numbers. Takes the entry off the front of `index`.
std::optional<NdtiffEntry> next_ndtiff_entry(std::string_view& index) {
    constexpr size_t numbers_bytes = 32;
    std::string_view rest = index;
    NdtiffEntry entry;
    for (std::string_view* text : {&entry.axes, &entry.file}) {
        const size_t size = rest.size() < 4 ? 0 : HeaderFields{rest}.number<uint32_t>(0);
        if (size == 0 || 4 + size + numbers_bytes > rest.size()) {
            return std::nullopt;
        }
        *text = rest.substr(4, size);
        rest.remove_prefix(4 + size);
    }
    entry.pixels = HeaderFields{rest}.number<uint32_t>(0);
    index = rest.substr(numbers_bytes);
    return entry;
}

// The pages of the files that the index names, by where their pixels start.
class NdtiffFiles {
public:
    explicit NdtiffFiles(TiffStack& stack) : stack_(stack), own_(stack.files[0]) {
        add(bare_name(own_).filename(), stack.pages);
    }

    // Null if a lenient stack has to do without it.
    const TiffPage* page_of(const NdtiffEntry& entry) {
        const std::string name = Path(entry.file).filename();
        if (!files_.contains(name)) {
            open(name);
        }
        const std::map<int64_t, TiffPage>& pages = files_.at(name);
        const auto found = pages.find(entry.pixels);
        return found == pages.end() ? nullptr : &found->second;
    }

private:
    void add(const std::string& name, const std::vector<TiffPage>& pages) {
        std::map<int64_t, TiffPage>& by_pixels = files_[name];
        for (const TiffPage& page : pages) {
            if (page.raw_offset != 0) {
                by_pixels.emplace(page.raw_offset, page).first->second.file =
                    static_cast<uint32_t>(stack_.files.size() - 1);
            }
        }
    }

    void open(const std::string& name) {
        const Path path = beside(own_, name);
        if (!is_file(path)) {
            tolerate({.fault = fmt::format("{}, which holds some of the planes of {}, is missing",
                                           path.string(), own_.string()),
                      .way_round = "converts the others",
                      .assumed = "the planes of " + path.string()},
                     stack_.lenient, stack_);
            add(name, {});
            return;
        }
        stack_.files.push_back(path);
        add(name, read_pages(path, stack_.lenient));
    }

    TiffStack& stack_;
    Path own_;
    std::map<std::string, std::map<int64_t, TiffPage>> files_;
};

// The values along one axis. Numbers are sorted, and names stay in the order of acquisition.
struct NdtiffAxis {
    std::map<Json, int64_t> turns;

    std::vector<Json> values() const {
        std::vector<Json> all;
        for (const auto& [value, turn] : turns) {
            all.push_back(value);
        }
        if (!std::ranges::all_of(all, &Json::is_number)) {
            std::ranges::sort(all, {}, [&](const Json& value) { return turns.at(value); });
        }
        return all;
    }
};

Axis ndtiff_axis(const std::string& name) {
    static const std::map<std::string, std::string> usual_names{
        {"time", "t"}, {"channel", "c"}, {"position", "p"}};
    Axis axis{.name = usual_names.contains(name) ? usual_names.at(name) : name};
    axis.is_loose = axis_role(axis) == 0;
    return axis;
}

struct NdtiffPlanes {
    std::map<std::string, NdtiffAxis> axes;
    std::vector<IndexedPlane> planes; // their indices are turns, so far
    bool names_own_file = false;
};

NdtiffPlanes read_ndtiff_planes(TiffStack& stack, const Path& path) {
    const File file = open_input_file(path);
    if (file.size() > most_index_bytes) {
        fail("{} is past the limit of {}", path.string(), size_text(most_index_bytes));
    }
    const std::string bytes = file.head(most_index_bytes);
    std::string_view index = bytes;
    NdtiffFiles files(stack);
    NdtiffPlanes found;
    while (const auto entry = next_ndtiff_entry(index)) {
        const Json place = settings_json(std::string(entry->axes));
        IndexedPlane plane;
        const bool is_first = found.axes.empty();
        for (const auto& [name, value] : place.items()) {
            if (is_first || found.axes.contains(name)) {
                auto& turns = found.axes[name].turns;
                plane.index.push_back(turns.try_emplace(value, turns.size()).first->second);
            }
        }
        if (!place.is_object() || place.size() != found.axes.size() ||
            plane.index.size() != place.size() || place.size() > max_rank ||
            (!found.planes.empty() && place.size() != found.planes[0].index.size())) {
            damaged("{}: its planes do not all have the same axes; --array pages reads the pages "
                    "as they are",
                    path.string());
        }
        if (const TiffPage* page = files.page_of(*entry)) {
            plane.page = *page;
            found.names_own_file = found.names_own_file || page->file == 0;
            found.planes.push_back(std::move(plane));
        }
    }
    // The writer sets room aside, as zeros.
    if (index.find_first_not_of('\0') != std::string_view::npos) {
        tolerate({.fault = fmt::format("{} is truncated or damaged after {} planes", path.string(),
                                       found.planes.size()),
                  .way_round = "converts those",
                  .assumed = "the number of the planes"},
                 stack.lenient, stack);
    }
    return found;
}

ByteRange ndtiff_summary(const PageTags& first) {
    // Version 3 has a minor version before it.
    return summary_range(first, first.number_at<uint32_t>(16) == summary_mark ? 16 : 20);
}

// Where the file has been renamed, the index still lists it under a name that is now missing.
bool is_in_ndtiff_index(const Path& index, const Path& file) {
    const std::string bytes = open_input_file(index).head(most_index_bytes);
    return bytes.find(bare_name(file).filename().string()) != std::string::npos;
}

bool arrange_ndtiff(TiffStack& stack, const PageTags& first,
                    const std::vector<TiffPage>& /*pages*/) {
    const Path own = stack.files[0];
    const Path index = beside(own, std::string(ndtiff_index_name));
    if (!is_file(index) || !is_in_ndtiff_index(index, own)) {
        stack.notices.push_back(
            fmt::format("{}: no {} beside it names it, so its axes are not known", own.string(),
                        ndtiff_index_name));
        return false;
    }
    NdtiffPlanes found = read_ndtiff_planes(stack, index);
    if (!found.names_own_file) {
        stack.files = {own};
        return ignore_header(stack, ndtiff_index_name);
    }
    if (const auto unlisted =
            std::ssize(stack.pages) -
            std::ranges::count(found.planes, 0U, [](const auto& each) { return each.page.file; });
        unlisted > 0) {
        stack.notices.push_back(fmt::format("{}: ignoring {} page(s) that {} does not list",
                                            own.string(), unlisted, ndtiff_index_name));
    }
    Plan plan;
    for (const auto& [name, axis] : found.axes) {
        const std::vector<Json> values = axis.values();
        Shape places(values.size());
        for (size_t n = 0; n < values.size(); ++n) {
            places[axis.turns.at(values[n])] = static_cast<int64_t>(n);
            if (name == "channel" && values[n].is_string()) {
                stack.channels.push_back(values[n]);
            }
        }
        for (IndexedPlane& plane : found.planes) {
            plane.index[plan.size()] = places[plane.index[plan.size()]];
        }
        plan.push_back({.axis = ndtiff_axis(name), .extent = std::ssize(values)});
        stack.axis_values[name] = values;
    }
    stack.files.push_back(index);
    stack_indexed_planes(stack, plan, found.planes,
                         settings_json(first.bytes_at(ndtiff_summary(first))));
    return true;
}

PrivateBlocks ndtiff_blocks(const PageTags& first, int64_t /*page_count*/) {
    const ByteRange summary = ndtiff_summary(first);
    return {.owner = "NDTiff",
            .blocks = {{.range = {8, summary.offset - 8}}, {"summary", summary}}};
}

bool is_ndtiff(const PageTags& first) {
    constexpr int64_t mark = 483729;
    return first.number_at<uint32_t>(8) == mark && ndtiff_summary(first).offset != 0;
}

} // namespace

bool is_ndtiff_index(const Path& path) { return bare_name(path).filename() == ndtiff_index_name; }

Path first_file_of_ndtiff(const Path& index) {
    const std::string head = open_input_file(index).head(MiB);
    std::string_view rest = head;
    const auto entry = next_ndtiff_entry(rest);
    if (!entry) {
        damaged("{} lists no plane", index.string());
    }
    Path first = beside(index, Path(entry->file).filename());
    if (!is_file(first)) {
        damaged("{}, which {} names, is missing", first.string(), index.string());
    }
    return first;
}

Dialect ndtiff_dialect() {
    return {.name = "ndtiff",
            .recognises = is_ndtiff,
            .arrange = arrange_ndtiff,
            .blocks = ndtiff_blocks};
}

} // namespace dicer::tiff
