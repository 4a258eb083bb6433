# Most of the time for a small library goes into the standard library's and JSON's templates, which
# each one instantiates again. DICER_MERGE compiles several libraries as one file, and so does that
# once. They then see each other's headers, so `./dev lint` checks the layers without it.

# dicer_merge(NAME library...) moves the libraries' sources into a new one, which they all link.
function(dicer_merge name)
  add_library(${name} STATIC)
  set_target_properties(${name} PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
  if(DICER_SANITIZE) # optimising these would take longer than it saves the tests
    target_compile_options(${name} PRIVATE -O0)
  endif()
  foreach(library ${ARGN})
    foreach(property COMPILE_DEFINITIONS COMPILE_OPTIONS INCLUDE_DIRECTORIES LINK_LIBRARIES)
      get_property(values TARGET ${library} PROPERTY ${property})
      set_property(TARGET ${name} APPEND PROPERTY ${property} ${values})
    endforeach()

    get_property(sources TARGET ${library} PROPERTY SOURCES)
    set(kept ${CMAKE_CURRENT_FUNCTION_LIST_FILE}) # a library must list something
    foreach(source ${sources})
      get_source_file_property(alone ${source} TARGET_DIRECTORY ${library} SKIP_UNITY_BUILD_INCLUSION)
      if(alone)
        list(APPEND kept ${source})
      else()
        target_sources(${name} PRIVATE ${source})
      endif()
    endforeach()
    set_target_properties(${library} PROPERTIES SOURCES "${kept}" LINKER_LANGUAGE CXX)

    target_link_libraries(${name} PRIVATE ${library})
    set_property(TARGET ${library} APPEND PROPERTY INTERFACE_LINK_LIBRARIES $<LINK_ONLY:${name}>)
  endforeach()
endfunction()

# No group has code from both sides of `verify_stands_alone`. The engine stays as it is, since
# tests/planted can stand in only for calls from one object file to another.
get_property(formats GLOBAL PROPERTY DICER_FORMATS)
list(TRANSFORM formats PREPEND dicer_)
list(TRANSFORM formats APPEND _plain OUTPUT_VARIABLE plain_formats)
dicer_merge(dicer_merged_plain_formats dicer_ome ${plain_formats})
dicer_merge(dicer_merged_formats ${formats} dicer_formats)
dicer_merge(dicer_merged_jobs dicer_dataset dicer_keep dicer_job)
dicer_merge(dicer_merged_vaults dicer_vault dicer_page dicer_archive dicer_readback)
dicer_merge(dicer_merged_descriptions dicer_store dicer_description)
dicer_merge(dicer_merged_cli dicer_picture dicer_cli)
