dicer_format(dm
  PLAIN dm_file.cpp dm_image.cpp dm_tags.cpp
  SOURCES format.cpp)
