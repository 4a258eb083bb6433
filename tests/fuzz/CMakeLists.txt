# Only clang links it, with libFuzzer; see ./dev fuzz.
add_library(dicer_fuzz_targets OBJECT targets.cpp)
target_link_libraries(dicer_fuzz_targets PUBLIC dicer_plain dicer_encode)

if(DICER_SANITIZE MATCHES "fuzzer")
  add_executable(dicer_fuzz)
  target_link_libraries(dicer_fuzz PRIVATE dicer_fuzz_targets)
  target_link_options(dicer_fuzz PRIVATE -fsanitize=fuzzer)
endif()
