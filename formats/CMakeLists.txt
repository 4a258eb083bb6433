# What the converter and `verify` share: header parsing, and the libraries' plain calls.
dicer_library(dicer_headers
  SOURCES description.cpp json.cpp
          blob/blob_layout.cpp blob/descriptor.cpp
          flat/npy_header.cpp flat/raw_header.cpp
          hdf5/h5.cpp hdf5/hdf5_array.cpp hdf5/hdf5_blocks.cpp hdf5/hdf5_links.cpp hdf5/hdf5_type.cpp
          indices/index_text.cpp
          store/directory_store.cpp
          tiff/descriptions.cpp tiff/ome_description.cpp tiff/tiff_file.cpp tiff/tiff_image.cpp
          tiff/tiff_pages.cpp
          zarr/array_metadata.cpp zarr/chunk_file.cpp zarr/image_metadata.cpp zarr/zarr_json.cpp
  LINKS dicer_decode hdf5::hdf5 nlohmann_json::nlohmann_json pugixml::pugixml TIFF::TIFF)

dicer_library(dicer_plain
  SOURCES blob/blob_plain.cpp hdf5/hdf5_plain.cpp tiff/tiff_plain.cpp zarr/zarr_plain.cpp
  LINKS dicer_headers dicer_verify)

dicer_library(dicer_formats
  SOURCES check.cpp convert.cpp derived.cpp open_source.cpp output.cpp publication.cpp table.cpp
          blob/blob_input.cpp blob/blob_output.cpp blob/view.cpp
          flat/flat_input.cpp flat/flat_output.cpp flat/stream.cpp
          hdf5/hdf5_source.cpp
          indices/index_file.cpp
          tiff/tiff_source.cpp
          zarr/array_writer.cpp zarr/contrast.cpp zarr/written_metadata.cpp zarr/zarr_input.cpp
          zarr/zarr_output.cpp zarr/zarr_sink.cpp zarr/zarr_source.cpp
  LINKS dicer_plain dicer_pipeline)
