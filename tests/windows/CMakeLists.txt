file(GLOB sources CONFIGURE_DEPENDS *_test.cpp)
doppel_add_tests(windows_tests SOURCES ${sources} LIBRARIES doppel_emu)
