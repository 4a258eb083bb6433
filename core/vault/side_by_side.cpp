#include "core/vault/side_by_side.h"

#include "core/system/buffer.h"
#include "core/verify/window.h"

#include <algorithm>
#include <vector>

namespace dicer {

void side_by_side(int64_t count, const Context& context, const SideJob& job) {
    constexpr int64_t least_share = 32 * MiB + ReusingMemory::bytes_per_thread;
    const Resources left = context.resources_left();
    const int64_t room = left.memory - left.held - process_bytes;
    const int64_t workers = std::clamp<int64_t>(room / least_share, 1, left.threads);
    // Each job counts the process as its own.
    const Resources share{.threads = 1,
                          .memory =
                              process_bytes + room / workers - ReusingMemory::bytes_per_thread,
                          .spill_folder = left.spill_folder};
    std::vector<char> is_done(static_cast<size_t>(count));
    {
        const ReusingMemory reusing;
        share_out(count, static_cast<int>(workers), [&] {
            return [&, own = Context{.formats = context.formats,
                                     .resources = share,
                                     .on_notices = context.on_notices}](int64_t number) {
                is_done[number] = static_cast<char>(job(number, own, false));
            };
        });
    }
    Context alone = context;
    alone.resources.team = nullptr;
    alone.resources.memory -= workers * ReusingMemory::bytes_per_thread;
    for (int64_t number = 0; number < count; ++number) {
        if (is_done[number] == 0) {
            return_freed_memory();
            job(number, alone, true);
        }
    }
}

} // namespace dicer
