add_library(msvc_port STATIC runtime.cpp)
doppel_port(msvc_port)

doppel_add_bindings(msvc_bindings SOURCES bindings.cpp LIBRARIES msvc_port
                    CORPUS ${PROJECT_SOURCE_DIR}/corpus ORIGINALS ${DOPPEL_SAMPLES})
