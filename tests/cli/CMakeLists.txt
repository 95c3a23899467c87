# A suite whose binary is not where it looks, so that tests can run with it and without.
set(DOPPEL_ORIGINALS ${CMAKE_CURRENT_BINARY_DIR})
doppel_add_original(toy fixture/toy.asm)
doppel_add_suite(toy_suite NO_TESTS SOURCES fixture/toy.cpp)
set_target_properties(toy_suite PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/bin)

doppel_add_tests(cli_tests SOURCES commands_test.cpp stored_test.cpp users_files_test.cpp
                 LIBRARIES nlohmann_json::nlohmann_json doppel_emu)
target_compile_definitions(cli_tests PRIVATE TOY_SUITE="$<TARGET_FILE:toy_suite>"
                                             TOY_EXE="${DOPPEL_ORIGINALS}/toy.exe")
add_dependencies(cli_tests toy_suite toy_original)
