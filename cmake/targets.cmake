add_library(dicer_settings INTERFACE)
target_include_directories(dicer_settings INTERFACE ${PROJECT_SOURCE_DIR})
# Members that an initialiser leaves out are meant to take their defaults.
target_compile_options(dicer_settings INTERFACE
  $<$<COMPILE_LANGUAGE:CXX>:-Wall -Wextra -Wpedantic -Wshadow -Wconversion -Wno-sign-conversion
                            -Wno-missing-field-initializers $<$<BOOL:${DICER_WERROR}>:-Werror>>)
# GCC 12 sees overlaps and overflows in the standard library's inlined string and vector code.
target_compile_options(dicer_settings INTERFACE
  $<$<COMPILE_LANG_AND_ID:CXX,GNU>:-Wno-restrict -Wno-stringop-overflow -Wno-array-bounds>)
if(DICER_SANITIZE)
  target_compile_options(dicer_settings INTERFACE
    $<$<COMPILE_LANGUAGE:CXX>:-fsanitize=${DICER_SANITIZE} -fno-sanitize-recover=all>)
  target_compile_definitions(dicer_settings INTERFACE _GLIBCXX_ASSERTIONS)
  target_link_options(dicer_settings INTERFACE -fsanitize=${DICER_SANITIZE})
endif()

# dicer_library(NAME SOURCES file... LINKS target...)
function(dicer_library name)
  cmake_parse_arguments(given "" "" "SOURCES;LINKS" ${ARGN})
  add_library(${name} STATIC ${given_SOURCES})
  target_link_libraries(${name} PUBLIC dicer_settings ${given_LINKS})
endfunction()
