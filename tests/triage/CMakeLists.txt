if(NOT DOPPEL_BUILD_PORTS)
  return()
endif()

doppel_add_suite(planted NO_TESTS SOURCES faults.cpp LIBRARIES mmo_bindings ddsystem_bindings)
set_target_properties(planted PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/bin)

doppel_add_tests(triage_tests SOURCES triage_test.cpp LIBRARIES planted_bindings)
add_dependencies(triage_tests planted)

# The corpus kills every mutant that is not listed as equivalent.
foreach(routine mmo.angle mmo.cell_split mmo.collision mmo.move_step mmo.small_map
                ddsystem.decompress ddsystem.decrypt)
  add_test(NAME mutants.${routine} COMMAND doppel mutate --no-save ${routine})
endforeach()
