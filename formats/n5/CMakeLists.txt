dicer_format(n5
  PLAIN block_file.cpp n5_array.cpp n5_calibration.cpp n5_inventory.cpp n5_plain.cpp n5_tree.cpp
        unpacker.cpp
  SOURCES format.cpp n5_source.cpp
  LINKS PkgConfig::liblzma)
