dicer_format(nifti
  PLAIN nifti_header.cpp placement.cpp
  SOURCES format.cpp)
