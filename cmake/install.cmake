# The library, its headers and the package for find_package(fabia). A wheel holds the same tree.
include(CMakePackageConfigHelpers)

install(TARGETS fabia EXPORT fabia LIBRARY DESTINATION lib INCLUDES DESTINATION include)
install(DIRECTORY include/fabia DESTINATION include)
install(EXPORT fabia NAMESPACE fabia:: FILE fabiaConfig.cmake DESTINATION lib/cmake/fabia)
write_basic_package_version_file(fabiaConfigVersion.cmake COMPATIBILITY SameMajorVersion)
install(FILES ${PROJECT_BINARY_DIR}/fabiaConfigVersion.cmake DESTINATION lib/cmake/fabia)
