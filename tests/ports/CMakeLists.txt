if(NOT DOPPEL_BUILD_PORTS)
  return()
endif()

doppel_add_tests(ports_tests
  SOURCES archive_test.cpp ddsystem_test.cpp field_test.cpp mmo_test.cpp stand_in.cpp
  LIBRARIES ddsystem_bindings field_bindings mmo_bindings nlohmann_json::nlohmann_json)
add_dependencies(ports_tests ddp-extract ddsystem_original field_original)
