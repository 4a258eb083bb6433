dicer_format(raw
  PLAIN raw_header.cpp
  SOURCES format.cpp last_frame.cpp pipe_sink.cpp stream.cpp)
