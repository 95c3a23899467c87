# libFuzzer targets for doppel's own parsers. ci/fuzz-parsers builds and runs them.
if(NOT CMAKE_CXX_COMPILER_ID STREQUAL "Clang")
  return()
endif()
set(instrumented -fsanitize=fuzzer-no-link,address,undefined -fno-sanitize-recover=undefined
                 -O1 -gline-tables-only -D_GLIBCXX_ASSERTIONS)

# The parser's sources are compiled again, instrumented, and so take the place of the library's.
function(doppel_add_parser_fuzzer name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "SOURCES;LIBRARIES")
  list(TRANSFORM arg_SOURCES PREPEND ${PROJECT_SOURCE_DIR}/)
  file(GLOB sources ${arg_SOURCES})
  add_library(${name}_parser OBJECT EXCLUDE_FROM_ALL ${sources})
  # Otherwise clang-tidy would read each of them twice.
  set_target_properties(${name}_parser PROPERTIES EXPORT_COMPILE_COMMANDS OFF UNITY_BUILD OFF)
  target_compile_options(${name}_parser PUBLIC ${instrumented})
  target_link_libraries(${name}_parser PUBLIC ${arg_LIBRARIES})

  add_executable(${name}_fuzzer EXCLUDE_FROM_ALL ${name}_fuzzer.cpp)
  set_target_properties(${name}_fuzzer PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/bin)
  target_link_libraries(${name}_fuzzer PRIVATE ${name}_parser)
  target_link_options(${name}_fuzzer PRIVATE -fsanitize=fuzzer,address,undefined
                      LINKER:--allow-multiple-definition)
endfunction()

doppel_add_parser_fuzzer(pe SOURCES emu/image/headers.cpp emu/image/image.cpp emu/image/tables.cpp
                         LIBRARIES doppel_emu LIEF::LIEF)
add_dependencies(pe_fuzzer ddsystem_original field_original)

doppel_add_parser_fuzzer(decompress SOURCES ports/ddsystem/decompress.cpp LIBRARIES doppel_emu)
find_package(Iconv REQUIRED)
doppel_add_parser_fuzzer(archive LIBRARIES doppel_emu Iconv::Iconv
                         SOURCES ports/ddsystem/archive/archive.cpp ports/ddsystem/archive/file_names.cpp
                                 ports/ddsystem/decompress.cpp ports/ddsystem/script.cpp)

doppel_add_parser_fuzzer(case LIBRARIES doppel::harness
                         SOURCES harness/store/case_*.cpp harness/model/number_set.cpp harness/support/text.cpp)
target_compile_definitions(case_fuzzer PRIVATE DOPPEL_BINARY_DIR="${PROJECT_BINARY_DIR}")
add_dependencies(case_fuzzer mmo_original)

doppel_add_parser_fuzzer(recording LIBRARIES doppel::harness
                         SOURCES harness/store/recording*.cpp harness/support/text.cpp)
