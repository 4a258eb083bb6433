// nvCOMP's batched C interface, found at run time so that dicer neither links nor needs it. The
// signatures are those of major version 6, which the library's name pins; version 5 has others.
#include "gpu/cuda/nvcomp.h"

#include "core/array/error.h"

#include <dlfcn.h>

#include <array>

namespace dicer::gpu {
namespace {

// Both algorithms take 64 bytes of options by value, and all zero means plain bytes in.
struct Options {
    std::array<int, 16> zeros{};
};

struct Alignments {
    size_t input;
    size_t output;
    size_t temporary;
};

struct Calls {
    int (*alignments)(Options, Alignments*);
    int (*output_size)(size_t longest, Options, size_t* bytes);
    int (*temporary_size)(size_t count, size_t longest, Options, size_t* bytes, size_t total,
                          cudaStream_t);
    int (*compress)(const std::byte* const* inputs, const size_t* input_bytes, size_t longest,
                    size_t count, void* temporary, size_t temporary_bytes,
                    std::byte* const* outputs, size_t* output_bytes, Options, int* statuses,
                    cudaStream_t);
};

struct Library {
    std::string absence;
    std::array<Calls, 2> calls{}; // by `Algorithm`
    const char* (*status_text)(int) = nullptr;
};

Library load_library() {
    Library library;
    void* handle = dlopen("libnvcomp.so.6", RTLD_NOW | RTLD_LOCAL);
    if (handle == nullptr) {
        return {dlerror()};
    }
    const auto find = [&]<class Function>(Function& function, const std::string& name) {
        function = reinterpret_cast<Function>(dlsym(handle, name.c_str()));
        library.absence = function == nullptr ? "libnvcomp.so.6 has no " + name : library.absence;
    };
    find(library.status_text, "nvcompGetStatusString");
    for (const Algorithm algorithm : {Algorithm::zstd, Algorithm::lz4}) {
        Calls& calls = library.calls.at(static_cast<size_t>(algorithm));
        const std::string prefix =
            algorithm == Algorithm::zstd ? "nvcompBatchedZstdCompress" : "nvcompBatchedLZ4Compress";
        find(calls.alignments, prefix + "GetRequiredAlignments");
        find(calls.output_size, prefix + "GetMaxOutputChunkSize");
        find(calls.temporary_size, prefix + "GetTempSize");
        find(calls.compress, prefix + "Async");
        Alignments needed{};
        if (library.absence.empty() &&
            (calls.alignments({}, &needed) != 0 || needed.input > compression_alignment ||
             needed.output > 16 || needed.temporary > 256)) {
            library.absence = "libnvcomp.so.6 needs a stricter alignment than dicer gives it";
        }
    }
    return library;
}

const Library& loaded() {
    static const Library library = load_library();
    return library;
}

void nvcomp_checked(int status, std::string_view action) {
    if (status != 0) {
        fail("nvCOMP failed to {}: {}; --device cpu does without it", action,
             loaded().status_text(status));
    }
}

} // namespace

const std::string& nvcomp_absence() { return loaded().absence; }

CompressionNeeds nvcomp_needs(Algorithm algorithm, size_t count, size_t longest) {
    const Calls& calls = loaded().calls.at(static_cast<size_t>(algorithm));
    CompressionNeeds needs{};
    nvcomp_checked(calls.output_size(longest, {}, &needs.output_bytes), "size its output");
    nvcomp_checked(
        calls.temporary_size(count, longest, {}, &needs.temporary_bytes, count * longest, nullptr),
        "size its workspace");
    return needs;
}

void nvcomp_compress(const CompressionBatch& batch, cudaStream_t stream) {
    const Calls& calls = loaded().calls.at(static_cast<size_t>(batch.algorithm));
    nvcomp_checked(calls.compress(batch.inputs, batch.input_bytes, batch.longest, batch.count,
                                  batch.temporary, batch.temporary_bytes, batch.outputs,
                                  batch.output_bytes, {}, batch.statuses, stream),
                   "compress");
}

} // namespace dicer::gpu
