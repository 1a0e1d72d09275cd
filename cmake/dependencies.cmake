# Header-only dependencies.

# fabia_find_headers(<name> TARGET <target> PACKAGE <find_package arguments>... DEBIAN <package>
#                    [PYPI <distribution> <include directory>])
# Defines <target> from the first of: FABIA_<name>_INCLUDE_DIR, the system's CMake package, and the
# installed Python distribution.
function(fabia_find_headers name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "TARGET;DEBIAN" "PACKAGE;PYPI")
  set(directory ${FABIA_${name}_INCLUDE_DIR})
  if(NOT directory)
    find_package(${arg_PACKAGE} CONFIG QUIET)
    if(TARGET ${arg_TARGET})
      return()
    endif()
  endif()
  set(advice "install it (Debian: ${arg_DEBIAN}) or set FABIA_${name}_INCLUDE_DIR")
  if(NOT directory AND arg_PYPI)
    list(GET arg_PYPI 0 distribution)
    string(APPEND advice ", or run `pip install ${distribution}`")
    find_package(Python REQUIRED COMPONENTS Interpreter)
    execute_process(
      COMMAND ${Python_EXECUTABLE} -c "import sys, importlib.metadata as metadata
print(metadata.distribution(sys.argv[1]).locate_file(sys.argv[2]), end='')" ${arg_PYPI}
      OUTPUT_VARIABLE directory ERROR_QUIET)
  endif()
  if(NOT directory)
    list(JOIN arg_PACKAGE " " package)
    message(FATAL_ERROR "fabia requires ${package}: ${advice}")
  endif()
  add_library(${arg_TARGET} INTERFACE IMPORTED)
  target_include_directories(${arg_TARGET} INTERFACE ${directory})
endfunction()

fabia_find_headers(JSON TARGET nlohmann_json::nlohmann_json PACKAGE nlohmann_json 3.10
  DEBIAN nlohmann-json3-dev PYPI nlohmann-json nlohmann_json/include)

fabia_find_headers(EIGEN TARGET Eigen3::Eigen PACKAGE Eigen3 3.4
  DEBIAN libeigen3-dev PYPI cmeel-eigen cmeel.prefix/include/eigen3)
# Results must not depend on the thread count.
target_compile_definitions(Eigen3::Eigen INTERFACE EIGEN_DONT_PARALLELIZE)

if(FABIA_TESTS)
  fabia_find_headers(DOCTEST TARGET doctest::doctest PACKAGE doctest 2.4 DEBIAN doctest-dev)
endif()
