find_package(doppel REQUIRED)
set(example ${CMAKE_CURRENT_SOURCE_DIR}/../../../../examples/checksum)
doppel_add_suite(checksum_suite SOURCES ${example}/bindings.cpp adapter.cpp LIBRARIES port
                 CORPUS ${example}/corpus)
target_include_directories(checksum_suite_bindings PRIVATE ${example})
