doppel_add_original(field original/field.asm)

add_library(field_port STATIC field.cpp)
doppel_port(field_port)

doppel_add_bindings(field_bindings SOURCES bindings.cpp LIBRARIES field_port
                    CORPUS ${PROJECT_SOURCE_DIR}/corpus ORIGINALS ${DOPPEL_ORIGINALS})
add_dependencies(field_bindings field_original)
