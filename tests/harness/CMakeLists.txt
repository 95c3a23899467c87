doppel_add_suite(wrong_ports NO_TESTS SOURCES wrong_ports.cpp LIBRARIES mmo_bindings)
set_target_properties(wrong_ports PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/bin)

doppel_compile_original(subjects subjects.inc -O2 -fno-builtin -Wno-extern-initializer)
doppel_add_bindings(feature_bindings SOURCES features.cpp mistakes.cpp ORIGINALS ${DOPPEL_TEST_ORIGINALS})
target_compile_options(feature_bindings PRIVATE -O0)

doppel_add_tests(harness_tests SOURCES bindings_test.cpp drivers_test.cpp emulator_test.cpp judge_test.cpp
                 LIBRARIES feature_bindings)
add_dependencies(harness_tests subjects_original wrong_ports)
