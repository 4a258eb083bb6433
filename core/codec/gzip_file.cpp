#include "core/codec/gzip_file.h"

#include "core/array/error.h"
#include "core/system/buffer.h"

#include <isa-l/igzip_lib.h>

#include <algorithm>
#include <functional>

namespace dicer {
namespace {

// Passes on the contents `step` bytes or fewer at a time, for as long as `take` returns true.
// Returns how much of the file it has used.
int64_t gunzip(const File& file, int64_t step, const std::function<bool(ConstBytes)>& take,
               Deflated framing = Deflated::gzip) {
    const auto state = std::make_unique<inflate_state>();
    isal_inflate_init(state.get());
    state->crc_flag = framing == Deflated::gzip ? ISAL_GZIP : ISAL_DEFLATE;
    Buffer input;
    Buffer output;
    const Bytes out = output.reserve(step);
    const int64_t size = file.size();
    for (int64_t at = 0;;) {
        if (state->avail_in == 0 && at < size) {
            const Bytes in = input.reserve(step).first(std::min(step, size - at));
            file.read_at(at, in);
            at += std::ssize(in);
            state->next_in = reinterpret_cast<uint8_t*>(in.data());
            state->avail_in = static_cast<uint32_t>(in.size());
        }
        if (state->block_state == ISAL_BLOCK_FINISH) {
            // Parallel compressors write several members, and tapes add zeros.
            if (framing == Deflated::bare || state->avail_in == 0 || *state->next_in == 0) {
                return at - state->avail_in;
            }
            isal_inflate_reset(state.get());
            state->crc_flag = ISAL_GZIP;
        }
        state->next_out = reinterpret_cast<uint8_t*>(out.data());
        state->avail_out = static_cast<uint32_t>(out.size());
        const bool had_input = state->avail_in > 0;
        const int result = isal_inflate(state.get());
        const ConstBytes made = out.first(out.size() - state->avail_out);
        if (result != ISAL_DECOMP_OK ||
            (made.empty() && !had_input && state->block_state != ISAL_BLOCK_FINISH)) {
            damaged("{} is truncated or damaged: its {} data is corrupt", file.name(),
                    framing == Deflated::gzip ? "gzip" : "deflated");
        }
        if (!take(made)) {
            return at - state->avail_in;
        }
    }
}

} // namespace

std::string gunzipped_head(const File& file, int64_t count) {
    std::string head;
    gunzip(file, 4 * KiB, [&](ConstBytes bytes) {
        head.append(reinterpret_cast<const char*>(bytes.data()), bytes.size());
        return std::ssize(head) < count;
    });
    return head.substr(0, static_cast<size_t>(count));
}

std::pair<int64_t, int64_t> gzip_range_after(const File& file, int64_t count) {
    constexpr int64_t fine_step = 256;
    const int64_t start =
        gunzip(file, fine_step, [&](ConstBytes bytes) { return (count -= std::ssize(bytes)) > 0; });
    return {start, gunzip(file, 192 * KiB, [](ConstBytes) { return true; })};
}

int64_t inflate_file(const File& file, Deflated framing,
                     const std::function<bool(ConstBytes)>& take) {
    return gunzip(file, 192 * KiB, take, framing);
}

File gunzipped(const File& file, const Path& folder) {
    File copy = File::temporary(folder);
    gunzip(file, 192 * KiB, [&](ConstBytes bytes) {
        copy.write(bytes);
        return true;
    });
    return copy;
}

} // namespace dicer
