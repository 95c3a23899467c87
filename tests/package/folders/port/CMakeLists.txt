find_package(doppel REQUIRED)
add_library(port SHARED adler32.c)
doppel_port(port)
