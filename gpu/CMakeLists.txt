# All but the calls into CUDA, which come from the next target or, in tests, from a stand-in.
dicer_library(dicer_gpu
  SOURCES batch_encoder.cpp choice.cpp device.cpp device_slots.cpp element_lane.cpp frame_batch.cpp
          kernel_timing.cpp operations.cpp queue.cpp self_check.cpp textures.cpp tiles.cpp
  LINKS dicer_pipeline)

if(DICER_CUDA)
  add_library(dicer_gpu_calls OBJECT cuda/launch.cu cuda/runtime.cpp cuda/sparse_array.cpp)
  target_link_libraries(dicer_gpu_calls PUBLIC CUDA::cudart_static ${CMAKE_DL_LIBS})
  # Without fused multiply-add, floats round as they do on the CPU. The zstd encoder's tables are
  # `std::array`s, whose members device code can call only as constexpr.
  target_compile_options(dicer_gpu_calls PRIVATE $<$<COMPILE_LANGUAGE:CUDA>:--fmad=false
    --expt-relaxed-constexpr
    -Xcompiler=-Wall,-Wextra,-Wno-missing-field-initializers
    $<$<BOOL:${DICER_WERROR}>:-Werror=all-warnings -Xcompiler=-Werror>>)
else()
  add_library(dicer_gpu_calls OBJECT no_cuda.cpp)
endif()
target_link_libraries(dicer_gpu_calls PUBLIC dicer_gpu)
