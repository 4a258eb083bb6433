find_package(doctest REQUIRED)

add_executable(dicer_tests main.cpp support.cpp pipeline_support.cpp blocks_test.cpp codec_test.cpp
                           cast_test.cpp strided_copy_test.cpp gpu_encoder_test.cpp
                           gpu_test.cpp parallelism_test.cpp pipeline_test.cpp plan_test.cpp
                           reduce_test.cpp scatter_test.cpp syntax_test.cpp union_test.cpp
                           pieces_test.cpp remote_test.cpp zstd_test.cpp)
target_link_libraries(dicer_tests PRIVATE dicer_stand_in dicer_gpu dicer_dataset doctest::doctest)
set_source_files_properties(main.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
add_test(NAME unit COMMAND dicer_tests)

# The tests that run threads, which need far less of dicer than the others.
if(DICER_SANITIZE STREQUAL "thread")
  add_executable(dicer_thread_tests main.cpp support.cpp pipeline_support.cpp gpu_test.cpp
                                    pipeline_test.cpp remote_test.cpp)
  target_link_libraries(dicer_thread_tests PRIVATE
    dicer_stand_in dicer_gpu dicer_store dicer_verify doctest::doctest)
endif()

# Links only if nothing in `verify` or its readers uses the code that it is meant to check.
add_executable(verify_stands_alone verify_stands_alone.cpp)
get_property(plain GLOBAL PROPERTY DICER_FORMATS)
list(TRANSFORM plain REPLACE ".+" "dicer_\\0_plain")
if(DICER_MERGE)
  list(APPEND plain dicer_merged_descriptions dicer_merged_plain_formats)
endif()
foreach(library ${plain} dicer_description dicer_ome dicer_store dicer_verify)
  target_link_libraries(verify_stands_alone PRIVATE $<TARGET_OBJECTS:${library}> ${library})
endforeach()
