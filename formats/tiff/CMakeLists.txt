dicer_format(tiff
  PLAIN acquisition_blocks.cpp descriptions.cpp edit_leftovers.cpp large_strips.cpp
        ome_description.cpp other_tags.cpp raw_directory.cpp strile_check.cpp tiff_document.cpp
        tiff_file.cpp tiff_image.cpp tiff_inventory.cpp tiff_pages.cpp tiff_plain.cpp
  SOURCES format.cpp tiff_authorship.cpp tiff_output.cpp tiff_sink.cpp tiff_source.cpp
          tiff_storage.cpp tiff_writer.cpp tiff_chunks.cpp tiff_copy.cpp
  LINKS dicer_ome pugixml::pugixml PkgConfig::liblzma TIFF::TIFF)
