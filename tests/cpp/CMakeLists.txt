add_executable(fabia_tests main.cpp remap.cpp team.cpp trainer.cpp)
target_link_libraries(fabia_tests PRIVATE fabia fabia_belief)
add_test(NAME fabia_tests COMMAND fabia_tests)
