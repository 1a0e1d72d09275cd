find_package(Python REQUIRED COMPONENTS Interpreter Development.Module)
find_package(pybind11 CONFIG REQUIRED)

fabia_layer(bindings USES belief relational)
pybind11_add_module(_core NO_EXTRAS
  count_kernels.cpp data.cpp files.cpp gradients.cpp kernels.cpp model.cpp module.cpp
  relational.cpp trainer.cpp)
target_link_libraries(_core PRIVATE fabia fabia_bindings)
target_compile_definitions(_core PRIVATE FABIA_VERSION="${PROJECT_VERSION}")
# Conversion code only: one translation unit at -O1 parses pybind11 once and compiles faster.
target_compile_options(_core PRIVATE -O1)
set_target_properties(_core PROPERTIES
  UNITY_BUILD ON
  UNITY_BUILD_BATCH_SIZE 0
  INSTALL_RPATH $<IF:$<PLATFORM_ID:Darwin>,@loader_path,$ORIGIN>/lib)
install(TARGETS _core DESTINATION .)
