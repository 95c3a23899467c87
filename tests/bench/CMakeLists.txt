# Built by ci/bench only.
if(NOT DOPPEL_BUILD_PORTS)
  return()
endif()
set_property(DIRECTORY PROPERTY EXCLUDE_FROM_ALL TRUE)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/bin)

doppel_add_bindings(size_bindings SOURCES sizes.cpp ORIGINALS ${DOPPEL_TEST_ORIGINALS})
doppel_compile_original(image_30KB padded.inc -O1 -DPADDING=28000)
doppel_compile_original(image_10MB padded.inc -O1 -DPADDING=10000000)
doppel_compile_original(image_50MB padded.inc -O1 -DPADDING=50000000)

add_library(bench_decoder OBJECT decoder.cpp ${PROJECT_SOURCE_DIR}/ports/ddsystem/decompress.cpp)
target_compile_definitions(bench_decoder PRIVATE ddsystem=ddsystem_uninstrumented
                                                 DOPPEL_SAMPLES="${DOPPEL_SAMPLES}")
target_link_libraries(bench_decoder PRIVATE doppel_harness)

add_executable(empty_fuzzer empty_fuzzer.cpp)
target_link_libraries(empty_fuzzer PRIVATE doppel::libfuzzer_main)

add_executable(bench main.cpp plain.cpp rates.cpp scaling.cpp)
target_compile_definitions(bench PRIVATE DOPPEL_BINARY_DIR="${PROJECT_BINARY_DIR}")
target_link_libraries(bench PRIVATE doppel_bindings size_bindings bench_decoder
                                    PkgConfig::doppel_unicorn doppel::libfuzzer)
add_dependencies(bench doppel empty_fuzzer image_30KB_original image_10MB_original
                 image_50MB_original)
