# Generating, shrinking and steering cases.
doppel_add_original(inputs inputs.asm)
doppel_add_bindings(inputs_bindings SOURCES routines.cpp ORIGINALS ${DOPPEL_ORIGINALS})
add_dependencies(inputs_bindings inputs_original)
doppel_add_tests(inputs_tests SOURCES inputs_test.cpp LIBRARIES inputs_bindings)
