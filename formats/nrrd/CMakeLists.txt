dicer_format(nrrd
  PLAIN data_decoding.cpp data_files.cpp nrrd_description.cpp nrrd_header.cpp nrrd_volume.cpp
  SOURCES format.cpp)
