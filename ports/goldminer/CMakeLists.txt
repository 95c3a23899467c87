add_library(goldminer_port STATIC goldminer.cpp)
doppel_port(goldminer_port)

doppel_add_bindings(goldminer_bindings SOURCES bindings.cpp LIBRARIES goldminer_port
                    CORPUS ${PROJECT_SOURCE_DIR}/corpus)
