dicer_format(mrc
  PLAIN mrc_header.cpp
  SOURCES format.cpp)
