#include "core/job/margin_option.h"

#include "core/array/text.h"
#include "core/dataset/stored_margins.h"

#include <filesystem>

namespace dicer {
namespace {

constexpr std::string_view margin_file_suffix = ".npy";

bool goes_beside(const ConvertRequest& request, const Margin& margin) {
    return !request.format->holds_margins && margin.is_only_copy && request.destination != "-";
}

Path margin_file_name(const std::string& output, std::string_view margin, bool replaces) {
    for (int64_t number = 1;; ++number) {
        Path path = fmt::format("{}.{}{}{}", output, margin,
                                number == 1 ? "" : fmt::format("-{}", number), margin_file_suffix);
        if (replaces || !is_present(path)) {
            return path;
        }
    }
}

void write_margin_file(const PlainArray& array, const Path& path, const FormatTable& formats,
                       bool syncs) {
    const auto collection = output_format(formats, path, "").write({});
    const Output output =
        collection->add({.info = array.info, .access = block_access(array.block, 0)});
    const Path working = partial_name(path);
    write_file(working, {});
    const auto sink = output.create({.path = working});
    encode_margin(
        array, whole(array.info.shape), output.target.levels[0].chunk, {},
        [&](const Box& part, ConstBytes chunk) { sink->place({.box = part}, chunk)(chunk); });
    sink->finish(array.info, std::nullopt);
    if (syncs) {
        File::open(working).sync();
    }
    std::filesystem::rename(working, path);
}

} // namespace

void note_unplaced_margins(Conversion& job) {
    if (job.format().holds_margins) {
        return;
    }
    for (const Margin& margin : listed(job.arrays()[0].request.margins)) {
        const std::string fate =
            goes_beside(job.request, margin)
                ? "go to " + margin_file_name(job.request.destination, margin.name, true).string()
                : "are left out";
        job.notices.push_back(
            fmt::format("{} has no place for {}, which {}; {} holds them", job.format().name,
                        margin_title(margin.name), fate,
                        join_alternatives(
                            output_suffixes(*job.context.formats, &OutputFormat::holds_margins))));
    }
}

void store_unplaced_margins(const ConvertRequest& request, const Context& context,
                            const Margins& margins, const ArrayInfo& image, const std::string& name,
                            bool replaces) {
    for (const Margin& margin : listed(margins)) {
        if (goes_beside(request, margin)) {
            const Path path = margin_file_name(name, margin.name, replaces);
            write_margin_file(plain_margin(margin, image), path, *context.formats,
                              !request.policy.no_sync);
            if (path != margin_file_name(name, margin.name, true)) {
                context.on_notices({fmt::format("{} are in {}, as the usual name is taken",
                                                margin_title(margin.name), path.string())});
            }
        }
    }
}

void move_margin_files(const std::string& from, const std::string& to, bool replaces) {
    for (const std::string_view margin : {headers_name, trailers_name}) {
        if (const Path path = margin_file_name(from, margin, true); is_present(path)) {
            std::filesystem::rename(path, margin_file_name(to, margin, replaces));
        }
    }
}

} // namespace dicer
