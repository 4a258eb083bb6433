# What TIFF and Zarr share.
dicer_library(dicer_ome SOURCES ome_xml.cpp LINKS dicer_description pugixml::pugixml)
