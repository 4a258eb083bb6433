add_executable(dicer cat.cpp command.cpp convert.cpp derive.cpp info.cpp main.cpp reports.cpp
                     stats.cpp terminal.cpp verify.cpp view.cpp)
target_link_libraries(dicer PRIVATE dicer_formats CLI11::CLI11)
target_compile_definitions(dicer PRIVATE DICER_VERSION="${PROJECT_VERSION}")
