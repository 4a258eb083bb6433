add_library(dicer_cli OBJECT batch.cpp cat.cpp command.cpp conversion_report.cpp convert.cpp derive.cpp devices.cpp info.cpp main.cpp
                             reports.cpp stats.cpp terminal.cpp tiles.cpp verify.cpp view.cpp)
target_link_libraries(dicer_cli PUBLIC dicer_formats dicer_gpu PRIVATE CLI11::CLI11)
target_compile_definitions(dicer_cli PRIVATE DICER_VERSION="${PROJECT_VERSION}")

add_executable(dicer)
target_link_libraries(dicer PRIVATE dicer_cli dicer_gpu_calls)
