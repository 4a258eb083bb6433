#include "core/codec/pictures/jxrlib_guards.h"

#include "core/array/error.h"

#include <dlfcn.h>

#include <cstdio>
#include <cstdlib>

namespace dicer {
namespace {

thread_local bool is_in_jxrlib = false;

[[noreturn]] void fail_for_corrupt_jpeg_xr() {
    damaged("a JPEG XR stream does not decode: it is corrupt");
}

} // namespace

InJxrlib::InJxrlib() { is_in_jxrlib = true; }
InJxrlib::~InJxrlib() { is_in_jxrlib = false; }

[[noreturn]] void on_failed_assertion(const char* condition, const char* file, unsigned line,
                                      const char* function) __asm__("__assert_fail");
int checked_run_of_zeros(int longest, void* table, void* bits) __asm__("DecodeSignificantRun");

// For any other caller, it does what the C library's does.
void on_failed_assertion(const char* condition, const char* file, unsigned line,
                         const char* /*function*/) {
    if (is_in_jxrlib) {
        fail_for_corrupt_jpeg_xr();
    }
    fmt::print(stderr, "{}:{}: assertion `{}' failed\n", file, line, condition);
    std::abort();
}

// `longest` is what is left of a block of coefficients, and indexes a table.
int checked_run_of_zeros(int longest, void* table, void* bits) {
    static const auto original =
        reinterpret_cast<int (*)(int, void*, void*)>(dlsym(RTLD_NEXT, "DecodeSignificantRun"));
    constexpr int table_size = 15;
    if (longest < 0 || longest >= table_size) {
        fail_for_corrupt_jpeg_xr();
    }
    return original(longest, table, bits);
}

} // namespace dicer
