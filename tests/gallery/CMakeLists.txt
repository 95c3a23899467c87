# The mistakes of docs/gallery.md. `gallery check faulty` prints their reports.
doppel_add_original(gallery gallery.asm)
doppel_add_suite(gallery NO_TESTS SOURCES ports.cpp ORIGINALS ${DOPPEL_ORIGINALS})
add_dependencies(gallery_bindings gallery_original)

doppel_add_tests(gallery_tests SOURCES gallery_test.cpp LIBRARIES gallery_bindings)

add_executable(gallery_measure measure.cpp)
target_link_libraries(gallery_measure PRIVATE gallery_bindings)
set_target_properties(gallery gallery_measure PROPERTIES RUNTIME_OUTPUT_DIRECTORY
                                                         ${PROJECT_BINARY_DIR}/tests/bin)
