# A package built with ASan on all code cannot be linked by a project without it.
if(DOPPEL_BUILD_PORTS AND NOT CMAKE_CXX_FLAGS MATCHES "-fsanitize")
  cmake_path(GET CMAKE_COMMAND PARENT_PATH tools)
  cmake_path(GET CMAKE_CXX_COMPILER PARENT_PATH compilers)
  add_test(NAME Package.IsInstalledAndUsedFromOutside
           COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/run ${PROJECT_BINARY_DIR} ${compilers} pack find mixed)
  set_tests_properties(Package.IsInstalledAndUsedFromOutside PROPERTIES
                       ENVIRONMENT_MODIFICATION PATH=path_list_prepend:${tools})
endif()

# Never built: it tells clang-tidy how the example is compiled.
set(example ${PROJECT_SOURCE_DIR}/examples/checksum)
add_library(example_sources OBJECT EXCLUDE_FROM_ALL ${example}/adler32.cpp ${example}/bindings.cpp
                                                    folders/suite/adapter.cpp)
set_target_properties(example_sources PROPERTIES UNITY_BUILD OFF)
target_include_directories(example_sources PRIVATE ${example})
target_link_libraries(example_sources PRIVATE doppel::harness)
