add_subdirectory(ome)

add_subdirectory(blob)
add_subdirectory(hdf5)
add_subdirectory(mrc)
add_subdirectory(nifti)
add_subdirectory(npy)
add_subdirectory(raw)
add_subdirectory(tiff)
add_subdirectory(zarr)

get_property(formats GLOBAL PROPERTY DICER_FORMATS)
list(TRANSFORM formats REPLACE ".+" "#include \"formats/\\0/format.h\"\n" OUTPUT_VARIABLE includes)
list(JOIN includes "" includes)
file(CONFIGURE OUTPUT generated/formats/all_formats.h CONTENT "${includes}")

list(TRANSFORM formats PREPEND dicer_)
dicer_library(dicer_formats SOURCES table.cpp LINKS ${formats})
target_include_directories(dicer_formats PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/generated)
