add_library(goldminer_port STATIC goldminer.cpp)
doppel_port(goldminer_port)
