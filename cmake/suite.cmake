# doppel_port(TARGET): compiles TARGET as port code: checked for undefined behaviour, with its
# edges and comparisons visible to the fuzzer.
function(doppel_port target)
  target_link_libraries(${target} PUBLIC doppel::guest)
  target_compile_definitions(${target} PRIVATE _GLIBCXX_ASSERTIONS)
  target_compile_options(${target} PRIVATE $<$<CONFIG:>:-O2>)  # With no build type.
  doppel_instrument(${target})
endfunction()

# doppel_add_bindings(NAME SOURCES file... [LIBRARIES target...] [CORPUS folder]
#                     [ORIGINALS folder...]): ports and bindings, to link into a suite or a test.
function(doppel_add_bindings name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "CORPUS" "SOURCES;LIBRARIES;ORIGINALS")
  if(NOT arg_CORPUS)
    set(arg_CORPUS corpus)
  endif()
  cmake_path(ABSOLUTE_PATH arg_CORPUS NORMALIZE)
  foreach(folder IN LISTS arg_ORIGINALS CMAKE_CURRENT_SOURCE_DIR)
    cmake_path(ABSOLUTE_PATH folder)
    string(APPEND folders "R\"path(${folder})path\", ")
  endforeach()
  set(paths ${CMAKE_CURRENT_BINARY_DIR}/${name}_paths.cpp)
  file(CONFIGURE OUTPUT ${paths} @ONLY CONTENT [=[
#include <doppel/internal/suite.hpp>
[[maybe_unused]] static const bool configured =
    doppel::internal::configure_suite(R"path(@arg_CORPUS@)path", {@folders@});
]=])
  add_library(${name} OBJECT ${arg_SOURCES} ${paths})
  doppel_port(${name})
  set_target_properties(${name} PROPERTIES CXX_SCAN_FOR_MODULES OFF)
  target_link_libraries(${name} PUBLIC doppel::harness ${arg_LIBRARIES})
  # Bindings register themselves, so whatever links this, however indirectly, gets the objects.
  target_sources(${name} INTERFACE $<TARGET_OBJECTS:${name}>)
endfunction()

# doppel_add_suite(NAME [NO_TESTS] <the arguments of doppel_add_bindings>): a program with all of
# doppel's commands, and a ctest entry for each routine. NAME_bindings holds the bindings.
function(doppel_add_suite name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "NO_TESTS" "" "")
  doppel_add_bindings(${name}_bindings ${arg_UNPARSED_ARGUMENTS})
  add_executable(${name})
  target_link_libraries(${name} PRIVATE ${name}_bindings
                        "$<LINK_LIBRARY:WHOLE_ARCHIVE,doppel::commands>")
  if(arg_NO_TESTS)
    return()
  endif()
  set(script ${CMAKE_CURRENT_BINARY_DIR}/${name}_routines.cmake)
  file(GENERATE OUTPUT ${script} CONTENT "set(suite [=[$<TARGET_FILE:${name}>]=])
set(suite_name ${name})
include([=[${CMAKE_CURRENT_FUNCTION_LIST_DIR}/routine_tests.cmake]=])
")
  set_property(DIRECTORY APPEND PROPERTY TEST_INCLUDE_FILES ${script})
endfunction()

set(DOPPEL_FUZZING_ENGINE doppel::libfuzzer_main CACHE STRING "What gives a standalone fuzzer its main()")

# doppel_add_fuzzer(SUITE): SUITE-libfuzzer, a standard libFuzzer program for any one routine.
function(doppel_add_fuzzer suite)
  add_executable(${suite}-libfuzzer)
  target_link_libraries(${suite}-libfuzzer PRIVATE ${suite}_bindings
                        "$<LINK_LIBRARY:WHOLE_ARCHIVE,doppel::entry>" ${DOPPEL_FUZZING_ENGINE})
  # For a copy that takes its shared libraries along.
  set_target_properties(${suite}-libfuzzer PROPERTIES BUILD_RPATH "$ORIGIN/lib")
endfunction()
