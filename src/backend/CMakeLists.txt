fabia_layer(backend USES core)
fabia_objects(backend_objects backend
  count_batches.cpp device.cpp operator_graph.cpp storage.cpp
  cpu/backend_base.cpp cpu/dispatch.cpp cpu/phase_plan.cpp cpu/stage_runner.cpp
  cpu/task_scheduler.cpp cpu/thread_pool.cpp)
target_link_libraries(backend_objects PRIVATE OpenMP::OpenMP_CXX)
target_link_libraries(fabia PRIVATE OpenMP::OpenMP_CXX)

# fabia_kernels(<instruction set> <floats in a vector> <flag>...)
function(fabia_kernels name lanes)
  set(sources
    backend baseline count_layer flip_counts flip_scores gather index_bits learning_signals matrices
    partial_sums product resizing samples shrinkage sigmoid_layer softmax update_layer)
  list(TRANSFORM sources REPLACE ".+" "cpu/kernels/\\0.cpp")
  fabia_objects(kernels_${name} backend ${sources})
  target_compile_definitions(kernels_${name} PRIVATE FABIA_ISA=${name} FABIA_LANES=${lanes})
  target_compile_options(kernels_${name} PRIVATE -ffp-contract=fast -fno-math-errno ${ARGN})
  set_target_properties(kernels_${name} PROPERTIES CXX_VISIBILITY_PRESET hidden)
endfunction()

if(CMAKE_SYSTEM_PROCESSOR MATCHES "^(aarch64|arm64)$")
  fabia_kernels(neon 4)
else()
  fabia_kernels(baseline 4)
endif()
if(CMAKE_SYSTEM_PROCESSOR MATCHES "^(x86_64|amd64)$")
  set(avx2 -mavx2 -mfma -mbmi -mbmi2 -mprfchw)
  fabia_kernels(avx2 8 ${avx2})
  fabia_kernels(avx512 16 ${avx2} -mavx512f -mavx512dq -mavx512bw -mavx512vl)
endif()

# AVX-512's vector width with baseline instructions, to test that code on any processor.
option(FABIA_WIDE_KERNELS "Add the slow, test-only instruction set 'wide'" OFF)
if(FABIA_WIDE_KERNELS)
  fabia_kernels(wide 16 -O1 -Wno-psabi)
  target_compile_definitions(backend_objects PRIVATE FABIA_WIDE_KERNELS)
endif()

add_subdirectory(cuda)
