dicer_format(mrc
  PLAIN deltavision.cpp mrc_header.cpp
  SOURCES format.cpp)
