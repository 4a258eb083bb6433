dicer_format(raw
  PLAIN raw_header.cpp
  SOURCES format.cpp pipe_sink.cpp stream.cpp)
