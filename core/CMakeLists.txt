dicer_library(dicer_array
  SOURCES array/array_info.cpp array/axis_syntax.cpp array/element_type.cpp array/indexing.cpp
          array/layout.cpp array/pyramid.cpp array/recipe.cpp array/shape.cpp array/stack.cpp
          array/text.cpp array/union_type.cpp array/units.cpp array/value.cpp
  LINKS fmt::fmt)

dicer_library(dicer_system
  SOURCES system/background.cpp system/buffer.cpp system/file.cpp system/file_cursor.cpp
          system/interrupt.cpp system/mapping.cpp system/resources.cpp
  LINKS dicer_array Threads::Threads)

dicer_library(dicer_decode
  SOURCES codec/checksum.cpp codec/codec.cpp codec/decode.cpp codec/gzip_file.cpp codec/hash.cpp
          codec/unfilter.cpp
  LINKS dicer_system BZip2::BZip2 PkgConfig::liblz4 PkgConfig::liblzf PkgConfig::blosc
        PkgConfig::libdeflate PkgConfig::libisal PkgConfig::libxxhash PkgConfig::libzstd)

# A second opinion: it must link none of the targets below it.
dicer_library(dicer_verify
  SOURCES verify/axis_match.cpp verify/level_check.cpp verify/packed.cpp verify/plain_array.cpp
          verify/plain_cast.cpp verify/plain_index.cpp verify/plain_recipe.cpp
          verify/plain_reduce.cpp verify/plain_stack.cpp verify/plain_union.cpp
          verify/tile_choice.cpp verify/verify.cpp verify/window.cpp
  LINKS dicer_decode)

dicer_library(dicer_layout
  SOURCES layout/scatter.cpp layout/tiling.cpp layout/view.cpp
  LINKS dicer_array)

dicer_library(dicer_kernels
  SOURCES kernels/box_copier.cpp kernels/cast.cpp kernels/indexed.cpp kernels/pair_mean.cpp
          kernels/record_split.cpp kernels/reduce.cpp kernels/scatter_kernel.cpp
          kernels/shuffle.cpp kernels/unions.cpp
  LINKS dicer_layout PkgConfig::libhwy)
# These include themselves once for each instruction set.
set_source_files_properties(kernels/pair_mean.cpp kernels/record_split.cpp
  kernels/scatter_kernel.cpp kernels/shuffle.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
# Highway 1.0.3 falls back to a scalar target under GCC 12, which lacks ConcatEven.
target_compile_definitions(dicer_kernels PUBLIC HWY_BROKEN_EMU128=0)

dicer_library(dicer_encode
  SOURCES codec/blosc_frame.cpp codec/blosc_parts.cpp codec/compressor.cpp codec/encode.cpp
  LINKS dicer_decode dicer_kernels PkgConfig::liblz4)

dicer_library(dicer_pipeline
  SOURCES pipeline/adaptors.cpp pipeline/blocks.cpp pipeline/chunking.cpp
          pipeline/cpu_stages.cpp pipeline/device.cpp pipeline/digest.cpp pipeline/flat_io.cpp
          pipeline/index_sources.cpp pipeline/plan.cpp pipeline/run.cpp pipeline/schedule.cpp
          pipeline/share.cpp pipeline/source.cpp pipeline/stack_source.cpp pipeline/staging.cpp
          pipeline/statistics.cpp pipeline/sweep_plan.cpp pipeline/union_sources.cpp
          pipeline/combine.cpp
  LINKS dicer_encode)
