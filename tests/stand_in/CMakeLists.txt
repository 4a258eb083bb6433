add_library(dicer_stand_in OBJECT host_gpu.cpp host_kernels.cpp host_sparse_array.cpp)
target_link_libraries(dicer_stand_in PUBLIC dicer_gpu)
dicer_show_folder(dicer_stand_in PUBLIC ${PROJECT_SOURCE_DIR}/tests)

# dicer with the stand-in in place of CUDA, for the command-line tests alone.
add_executable(dicer_on_stand_in)
target_link_libraries(dicer_on_stand_in PRIVATE dicer_main dicer_stand_in)
