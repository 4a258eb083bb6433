# What the converter and `verify` share: header parsing, and the libraries' plain calls.
dicer_library(dicer_headers
  SOURCES description.cpp json.cpp record.cpp blob/blob_layout.cpp blob/descriptor.cpp
          flat/mrc_header.cpp flat/nifti_header.cpp flat/npy_header.cpp flat/raw_header.cpp
          hdf5/h5.cpp hdf5/hdf5_array.cpp hdf5/hdf5_blocks.cpp hdf5/hdf5_filters.cpp
          hdf5/hdf5_links.cpp hdf5/hdf5_type.cpp hdf5/remote_driver.cpp indices/index_text.cpp
          series/listing.cpp series/numbering.cpp store/aws_settings.cpp store/directory_store.cpp
          store/files.cpp store/http.cpp store/remote_object.cpp store/s3_bucket.cpp
          store/s3_store.cpp store/store.cpp store/zip_store.cpp tiff/descriptions.cpp
          tiff/large_strips.cpp tiff/ome_description.cpp tiff/other_tags.cpp tiff/tiff_file.cpp
          tiff/tiff_image.cpp tiff/tiff_pages.cpp zarr/array_metadata.cpp zarr/chunk_file.cpp
          zarr/image_metadata.cpp zarr/ome_metadata.cpp zarr/version2_metadata.cpp
          zarr/zarr_json.cpp
  LINKS dicer_decode CURL::libcurl hdf5::hdf5 nlohmann_json::nlohmann_json PkgConfig::libzip
        pugixml::pugixml TIFF::TIFF)

dicer_library(dicer_plain
  SOURCES blob/blob_plain.cpp hdf5/hdf5_plain.cpp tiff/tiff_plain.cpp zarr/zarr_plain.cpp
  LINKS dicer_headers dicer_verify)

dicer_library(dicer_formats
  SOURCES derived.cpp open_source.cpp output.cpp stacked.cpp table.cpp blob/blob_input.cpp
          blob/blob_output.cpp blob/view.cpp flat/flat_input.cpp flat/flat_output.cpp
          flat/stream.cpp flat/volume_input.cpp hdf5/bdv.cpp hdf5/hdf5_input.cpp
          hdf5/hdf5_output.cpp hdf5/hdf5_source.cpp hdf5/hdf5_writing.cpp hdf5/imaris.cpp
          hdf5/nexus.cpp hdf5/own_hdf5.cpp indices/index_file.cpp job/check.cpp job/convert.cpp
          job/destination.cpp job/progress_record.cpp job/publication.cpp
          job/remote_publication.cpp job/resume.cpp job/split.cpp job/teamwork.cpp job/writing.cpp
          picture/paint.cpp picture/sheet.cpp series/series.cpp tiff/ome_xml.cpp
          tiff/tiff_output.cpp tiff/tiff_sink.cpp tiff/tiff_source.cpp tiff/tiff_writer.cpp
          zarr/array_writer.cpp zarr/contrast.cpp zarr/live_extent.cpp zarr/ozx.cpp
          zarr/replaceable.cpp zarr/written_metadata.cpp zarr/zarr_groups.cpp zarr/zarr_input.cpp
          zarr/zarr_output.cpp zarr/zarr_sink.cpp zarr/zarr_source.cpp
  LINKS dicer_plain dicer_pipeline PNG::PNG)
