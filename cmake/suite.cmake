# doppel_port(TARGET): compiles TARGET as port code: checked for undefined behaviour, with its
# edges and comparisons visible to the fuzzer.
function(doppel_port target)
  target_link_libraries(${target} PUBLIC doppel::guest)
  target_compile_definitions(${target} PRIVATE _GLIBCXX_ASSERTIONS)
  target_compile_options(${target} PRIVATE $<$<CONFIG:>:-O2>)  # With no build type.
  doppel_instrument(${target})
endfunction()

# Nothing refers to a binding, so a linker would leave those in a static library out. This gives
# BINDINGS the objects of every library under TARGET that can hold some: one that links the harness.
function(doppel_keep_bindings bindings target)
  set(links_harness FALSE)
  get_target_property(libraries ${target} LINK_LIBRARIES)
  foreach(library IN LISTS libraries)
    if(library MATCHES "^doppel(::|_)harness$")
      set(links_harness TRUE)
    elseif(TARGET ${library} AND NOT library IN_LIST ARGN)
      doppel_keep_bindings(${bindings} ${library} ${target} ${ARGN})
      if(library_links_harness)
        set(links_harness TRUE)
      endif()
    endif()
  endforeach()
  get_target_property(type ${target} TYPE)
  if(type STREQUAL "INTERFACE_LIBRARY")
    get_target_property(libraries ${target} INTERFACE_LINK_LIBRARIES)
    if(libraries MATCHES "doppel(::|_)harness")
      set(links_harness TRUE)
    endif()
  elseif(links_harness AND type MATCHES "STATIC|OBJECT" AND NOT target STREQUAL bindings)
    target_sources(${bindings} INTERFACE $<TARGET_OBJECTS:${target}>)
  endif()
  set(library_links_harness ${links_harness} PARENT_SCOPE)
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
  cmake_language(EVAL CODE "cmake_language(DEFER DIRECTORY [[${CMAKE_SOURCE_DIR}]]
                            CALL doppel_keep_bindings [[${name}]] [[${name}]])")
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
