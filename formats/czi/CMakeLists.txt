dicer_format(czi
  PLAIN czi_description.cpp czi_directory.cpp czi_document.cpp czi_images.cpp czi_inventory.cpp
        czi_pieces.cpp czi_planes.cpp czi_segments.cpp czi_xml.cpp
  SOURCES format.cpp
  LINKS pugixml::pugixml)
