# Each directory of src/ is a layer. Its include path contains only its own headers and those of
# the layers it uses, so an include in the wrong direction does not compile.

# fabia_layer(<directory> [USES <directory>...]): defines the interface target fabia_<directory>,
# with "_" in place of "/".
function(fabia_layer directory)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" USES)
  string(REPLACE / _ name ${directory})
  set(root ${PROJECT_BINARY_DIR}/layers/${name})
  cmake_path(GET directory PARENT_PATH parent)
  file(MAKE_DIRECTORY ${root}/${parent})
  file(CREATE_LINK ${PROJECT_SOURCE_DIR}/src/${directory} ${root}/${directory} SYMBOLIC)
  list(TRANSFORM arg_USES PREPEND fabia_)
  add_library(fabia_${name} INTERFACE)
  target_include_directories(fabia_${name} INTERFACE ${root} ${PROJECT_SOURCE_DIR}/include)
  target_link_libraries(fabia_${name} INTERFACE ${arg_USES})
endfunction()

# fabia_objects(<target> <layer> <source>...): compiles sources of a layer into the library.
function(fabia_objects target layer)
  add_library(${target} OBJECT ${ARGN})
  target_link_libraries(${target} PRIVATE fabia_${layer})
  target_sources(fabia PRIVATE $<TARGET_OBJECTS:${target}>)
endfunction()

# fabia_sublayers(<directory> USES <directory>... ORDER <subdirectory>... [UNITY]
#                 [LIBRARIES <target>...])
# Compiles each subdirectory as a layer that uses those listed before it, and defines
# fabia_<directory> as their union. UNITY compiles each as one translation unit.
function(fabia_sublayers directory)
  cmake_parse_arguments(PARSE_ARGV 1 arg UNITY "" "USES;ORDER;LIBRARIES")
  set(lower_layers ${arg_USES})
  foreach(subdirectory ${arg_ORDER})
    set(layer ${directory}_${subdirectory})
    fabia_layer(${directory}/${subdirectory} USES ${lower_layers})
    target_link_libraries(fabia_${layer} INTERFACE ${arg_LIBRARIES})
    file(GLOB sources CONFIGURE_DEPENDS ${subdirectory}/*.cpp)
    if(sources)
      fabia_objects(${layer}_objects ${layer} ${sources})
      set_target_properties(${layer}_objects PROPERTIES
        UNITY_BUILD ${arg_UNITY} UNITY_BUILD_BATCH_SIZE 0)
    endif()
    set(lower_layers ${layer})
  endforeach()
  add_library(fabia_${directory} ALIAS fabia_${lower_layers})
endfunction()
