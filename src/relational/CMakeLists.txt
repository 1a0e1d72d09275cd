fabia_sublayers(relational USES backend io ORDER common data embedding blockmodel api UNITY)
target_link_libraries(relational_common_objects PRIVATE Eigen3::Eigen)
