dicer_format(lif
  PLAIN lif_blocks.cpp lif_channels.cpp lif_file.cpp lif_image.cpp lif_project.cpp
  SOURCES format.cpp
  LINKS pugixml::pugixml)
