dicer_format(dicom
  PLAIN arrangement.cpp attributes.cpp data_set.cpp dicom_image.cpp dicom_inventory.cpp
        dicom_record.cpp frame_decoding.cpp frames.cpp pixel_format.cpp series_finding.cpp
  SOURCES format.cpp)
