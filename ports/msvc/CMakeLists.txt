add_library(msvc_port STATIC runtime.cpp)
doppel_port(msvc_port)
