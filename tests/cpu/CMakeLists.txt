doppel_add_tests(cpu_tests SOURCES machine_test.cpp impossible_test.cpp LIBRARIES doppel_emu)
