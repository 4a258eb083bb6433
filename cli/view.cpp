#include "formats/blob/view.h"

#include "cli/command.h"
#include "cli/terminal.h"

namespace dicer {

Command view_command() {
    const auto request = std::make_shared<ViewRequest>();
    return {"view",
            "Describe a blob's storage in one more way, moving no value",
            {"dicer view matrix.bin rows.json --select y=16:32",
             "dicer view operand.bin turned.json --layout major-mn",
             "dicer view volume.npy flat.json --reshape 4096,512 --dtype int16"},
            {argument("SRC", request->source, "A blob, a view or an npy file"),
             argument("OUT", request->destination, "The new descriptor, NAME.json"),
             {"--level", &request->level, "N", "Level of a chunked blob (default 0)"},
             {"--reshape", &request->reshape, "S", "The view's shape"},
             {"--dtype", &request->dtype, "T", "Its element type"},
             {"--layout", &request->layout, "L", layout_help},
             {"--chunk", &request->chunk, "S", "The chunk of a chunked layout"},
             {"--axes", &request->axes, "zyx", "Name its axes"},
             {"--select", &request->select, "z=10:20", "Crop it, after all the above"},
             {"--overwrite", &request->overwrite, "", "Replace an earlier view"}},
            [=](const Resources&) {
                const Blob view = write_view(*request);
                print_note(fmt::format("{}: {} {}, {}, in {}", request->destination,
                                       to_text(view.info.shape, " x "), type_name(view.info.type),
                                       layout_text(view.levels[0].layout), view.storage.string()));
                return exit_done;
            }};
}

} // namespace dicer
