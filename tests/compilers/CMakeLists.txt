# What must not depend on the compiler. ci/test-compilers compares two builds of these.
doppel_add_suite(portable NO_TESTS SOURCES routines.cpp LIBRARIES inputs_bindings)
add_executable(print_cases print_cases.cpp)
target_link_libraries(print_cases PRIVATE portable_bindings)
set_target_properties(portable print_cases PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/bin)

doppel_add_tests(compiler_tests SOURCES compiler_test.cpp LIBRARIES portable_bindings)
add_dependencies(compiler_tests portable)
