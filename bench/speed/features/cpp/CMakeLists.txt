cmake_minimum_required(VERSION 3.22)
project(feature_timer LANGUAGES CXX)

find_package(fabia REQUIRED)
add_executable(feature_timer main.cpp)
target_link_libraries(feature_timer PRIVATE fabia::fabia)
