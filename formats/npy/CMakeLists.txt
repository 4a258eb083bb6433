dicer_format(npy
  PLAIN npy_header.cpp
  SOURCES format.cpp)
