doppel_add_suite(wrong_ports NO_TESTS SOURCES wrong_ports.cpp LIBRARIES mmo_bindings)
set_target_properties(wrong_ports PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/bin)
