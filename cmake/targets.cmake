add_library(dicer_settings INTERFACE)
# Members that an initialiser leaves out are meant to take their defaults.
target_compile_options(dicer_settings INTERFACE
  $<$<COMPILE_LANGUAGE:CXX>:-Wall -Wextra -Wpedantic -Wshadow -Wconversion -Wno-sign-conversion
                            -Wno-missing-field-initializers $<$<BOOL:${DICER_WERROR}>:-Werror>>)
# GCC 12 sees overlaps and overflows in the standard library's inlined string and vector code.
target_compile_options(dicer_settings INTERFACE
  $<$<COMPILE_LANG_AND_ID:CXX,GNU>:-Wno-restrict -Wno-stringop-overflow -Wno-array-bounds>)
if(DICER_SANITIZE)
  target_compile_options(dicer_settings INTERFACE
    $<$<COMPILE_LANGUAGE:CXX>:-fsanitize=${DICER_SANITIZE} -fno-sanitize-recover=all
                              -fsanitize-ignorelist=${CMAKE_CURRENT_LIST_DIR}/unsanitized.txt>)
  target_compile_definitions(dicer_settings INTERFACE _GLIBCXX_ASSERTIONS)
  target_link_options(dicer_settings INTERFACE -fsanitize=${DICER_SANITIZE})
endif()

# The project's root is on no include path. Each target shows only its own folder, through a link, to
# itself and to those that link it; so an include that goes against the layers does not compile.
function(dicer_show_folder target scope folder)
  cmake_path(RELATIVE_PATH folder BASE_DIRECTORY ${PROJECT_SOURCE_DIR} OUTPUT_VARIABLE path)
  string(REPLACE "/" "_" own_root ${path})
  set(link ${PROJECT_BINARY_DIR}/layers/${own_root}/${path})
  cmake_path(GET link PARENT_PATH parent)
  file(MAKE_DIRECTORY ${parent})
  file(CREATE_LINK ${folder} ${link} SYMBOLIC)
  target_include_directories(${target} ${scope} ${PROJECT_BINARY_DIR}/layers/${own_root})
endfunction()

# dicer_library(NAME [FOLDER subfolder] SOURCES file... LINKS target...)
function(dicer_library name)
  cmake_parse_arguments(given "" "FOLDER" "SOURCES;LINKS" ${ARGN})
  set(folder ${CMAKE_CURRENT_SOURCE_DIR})
  if(given_FOLDER)
    cmake_path(APPEND folder ${given_FOLDER})
  endif()
  list(TRANSFORM given_SOURCES PREPEND ${folder}/)
  add_library(${name} STATIC ${given_SOURCES})
  target_link_libraries(${name} PUBLIC dicer_settings ${given_LINKS})
  dicer_show_folder(${name} PUBLIC ${folder})
endfunction()

# dicer_format(NAME PLAIN file... SOURCES file... [LINKS library...])
# PLAIN is what `verify` links: the headers' parser, and the PlainArray. SOURCES is the rest.
function(dicer_format name)
  cmake_parse_arguments(given "" "" "PLAIN;SOURCES;LINKS" ${ARGN})
  foreach(library ${given_LINKS})
    if(library MATCHES "^dicer_" AND NOT library STREQUAL "dicer_ome")
      message(FATAL_ERROR "The format ${name} may not link ${library}")
    endif()
  endforeach()
  dicer_library(dicer_${name}_plain SOURCES ${given_PLAIN} LINKS dicer_description ${given_LINKS})
  dicer_library(dicer_${name} SOURCES ${given_SOURCES} LINKS dicer_${name}_plain dicer_dataset)
  set_property(GLOBAL APPEND PROPERTY DICER_FORMATS ${name})
endfunction()
