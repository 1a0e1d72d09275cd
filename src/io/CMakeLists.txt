fabia_layer(io USES core)
fabia_objects(io_objects io crc32.cpp csv_rows.cpp documents.cpp files.cpp safetensors.cpp)
target_link_libraries(io_objects PRIVATE nlohmann_json::nlohmann_json)
