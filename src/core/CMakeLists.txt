fabia_layer(core)
fabia_objects(core_objects core
  bit_table.cpp data.cpp errors.cpp resource_limits.cpp row_packer.cpp token_split.cpp
  value_validation.cpp)
