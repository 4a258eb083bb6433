add_library(dicer_faults MODULE faults.cpp)
target_link_libraries(dicer_faults PRIVATE dicer_settings ${CMAKE_DL_LIBS})
set_target_properties(dicer_faults PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
