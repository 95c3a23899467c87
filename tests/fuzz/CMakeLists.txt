doppel_add_fuzzer(wrong_ports)
set_target_properties(wrong_ports-libfuzzer PROPERTIES
                      RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/bin)

doppel_add_tests(fuzz_test SOURCES case_file_test.cpp fuzz_test.cpp LIBRARIES doppel::libfuzzer wrong_ports_bindings)
add_dependencies(fuzz_test doppel doppel-libfuzzer wrong_ports wrong_ports-libfuzzer)
