dicer_format(nifti
  PLAIN nifti_header.cpp
  SOURCES format.cpp)
