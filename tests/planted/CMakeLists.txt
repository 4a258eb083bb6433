# dicer with faults that can be switched on, for test_planted_faults.py alone.
add_executable(dicer_with_planted_faults planted_faults.cpp)
target_link_libraries(dicer_with_planted_faults PRIVATE dicer_main dicer_gpu_calls)

# The linker sends calls of each symbol that the file names to its wrapper there.
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS planted_faults.cpp)
file(READ planted_faults.cpp text)
string(REGEX REPLACE "\"[ \n]+\"" "" text "${text}") # a long name is in several pieces
string(REGEX MATCHALL "_ZN5dicer[A-Za-z0-9_]+" symbols "${text}")
list(TRANSFORM symbols PREPEND "LINKER:--wrap=")
target_link_options(dicer_with_planted_faults PRIVATE ${symbols})
