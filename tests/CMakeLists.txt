find_package(GTest REQUIRED CONFIG)
include(GoogleTest)
include(pe/compile.cmake)

# doppel_add_tests(NAME SOURCES file... LIBRARIES target...): one GoogleTest program.
function(doppel_add_tests name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "SOURCES;LIBRARIES")
  add_executable(${name} ${arg_SOURCES})
  set_target_properties(${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/bin)
  target_include_directories(${name} PRIVATE ${PROJECT_SOURCE_DIR})
  target_link_libraries(${name} PRIVATE ${arg_LIBRARIES} GTest::gmock GTest::gtest_main)
  # Test bodies are not where the time goes, and this halves their build.
  target_compile_options(${name} PRIVATE -O0 -Wno-dangling-else)  # ASSERT_ macros end in an else.
  target_compile_definitions(${name} PRIVATE DOPPEL_SAMPLES="${DOPPEL_SAMPLES}"
                                             DOPPEL_SOURCE_DIR="${PROJECT_SOURCE_DIR}"
                                             DOPPEL_BINARY_DIR="${PROJECT_BINARY_DIR}")
  gtest_discover_tests(${name} NO_PRETTY_VALUES DISCOVERY_MODE PRE_TEST DISCOVERY_TIMEOUT 60
                       PROPERTIES ENVIRONMENT XDG_CACHE_HOME=${PROJECT_BINARY_DIR}/tests/cache)
endfunction()

file(GLOB parts CONFIGURE_DEPENDS */CMakeLists.txt)
foreach(part IN LISTS parts)
  cmake_path(GET part PARENT_PATH folder)
  add_subdirectory(${folder})
endforeach()
