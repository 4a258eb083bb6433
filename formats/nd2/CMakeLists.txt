dicer_format(nd2
  PLAIN nd2_chunks.cpp nd2_document.cpp nd2_file.cpp nd2_frame_format.cpp nd2_loops.cpp
        nd2_metadata.cpp nd2_records.cpp
  SOURCES format.cpp
  LINKS pugixml::pugixml)
