dicer_format(raw
  PLAIN raw_header.cpp
  SOURCES backlog.cpp format.cpp last_frame.cpp pipe_set.cpp pipe_sink.cpp raw_margins.cpp
          read_ahead.cpp stream.cpp)
