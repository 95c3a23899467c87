doppel_add_original(mmo original/mmo.asm original/listing.inc)

add_library(mmo_port STATIC angle.cpp movement.cpp world.cpp)
doppel_port(mmo_port)

doppel_add_bindings(mmo_bindings SOURCES bindings.cpp LIBRARIES mmo_port
                    CORPUS ${PROJECT_SOURCE_DIR}/corpus ORIGINALS ${DOPPEL_ORIGINALS})
add_dependencies(mmo_bindings mmo_original)
