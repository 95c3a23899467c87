doppel_add_tests(cpu_tests SOURCES machine_test.cpp instructions_test.cpp impossible_test.cpp forms.cpp
                 LIBRARIES doppel_emu)

doppel_add_tests(hardware_tests SOURCES hardware_test.cpp forms.cpp host.cpp trial.cpp undefined.cpp
                 LIBRARIES doppel_emu)
# It maps the addresses at which a program that is not position-independent would lie.
target_compile_options(hardware_tests PRIVATE -O1 -fPIE)
target_link_options(hardware_tests PRIVATE -pie)
