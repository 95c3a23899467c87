# Read by ctest: asks the program `suite` for its routines, and adds a test for each.
execute_process(COMMAND ${suite} list --names OUTPUT_VARIABLE names RESULT_VARIABLE status)
string(REGEX MATCHALL "[^\n]+" names "${names}")
if(NOT status EQUAL 0)
  # A suite that is not built, or cannot list its routines, must fail and not vanish.
  add_test(${suite_name} ${suite} list)
endif()
foreach(name IN LISTS names)
  add_test(${name} ${suite} check ${name})
endforeach()
