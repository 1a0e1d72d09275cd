if(NOT cuda_backend)
  fabia_objects(cuda_host backend unavailable_backend.cpp)
  return()
endif()

set(kernels
  baseline resizing count_layer dispatch flip_counts flip_scores gather learning_signals partial_sums
  matrices samples shrinkage sigmoid_layer softmax update_layer)
list(TRANSFORM kernels REPLACE ".+" "kernels/\\0.cu")
fabia_objects(cuda_host backend dispatch.cpp graph.cpp cuda_backend.cpp launch_plan.cpp
  memory.cpp runtime.cpp
  fused/schedule.cpp fused/scoring_executor.cpp fused/step_program.cpp fused/training_executor.cpp)
set(fused_kernels fused/scoring_kernels.cu fused/training_kernel.cu)
fabia_objects(cuda_fused_kernels backend ${fused_kernels})
fabia_objects(cuda_kernels backend ${kernels})

if(cuda_backend STREQUAL "SHIM")
  set(shim ${PROJECT_SOURCE_DIR}/tests/cuda_shim)
  fabia_objects(cuda_shim backend ${shim}/fibers.cpp ${shim}/instructions.cpp ${shim}/runtime.cpp)
  foreach(target cuda_host cuda_kernels cuda_fused_kernels cuda_shim)
    target_include_directories(${target} PRIVATE ${shim})
  endforeach()
  set_source_files_properties(${kernels} ${fused_kernels} PROPERTIES
    LANGUAGE CXX COMPILE_OPTIONS -fno-strict-aliasing)
  set_source_files_properties(${shim}/fibers.cpp ${shim}/instructions.cpp PROPERTIES
    COMPILE_OPTIONS "-O2;-fno-sanitize=all;-fcf-protection=none")
  return()
endif()

# Static, so that the library loads on a machine with no driver.
target_link_libraries(cuda_host PRIVATE CUDA::cudart_static)
target_link_libraries(fabia PRIVATE CUDA::cudart_static)
set_target_properties(fabia PROPERTIES LINKER_LANGUAGE CXX)
set_target_properties(cuda_kernels PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 8)
target_compile_options(cuda_fused_kernels PRIVATE --prec-div=false --prec-sqrt=false)
foreach(target cuda_kernels cuda_fused_kernels)
  target_compile_options(${target} PRIVATE --ftz=true)  # as on the CPU
  if(FABIA_WERROR)
    # A register spill or an array in local memory fails the build.
    target_compile_options(${target} PRIVATE
      --Werror=all-warnings -Xptxas=--warn-on-spills,--warn-on-local-memory-usage)
  endif()
endforeach()
