doppel_add_original(field original/field.asm)

add_library(field_port STATIC field.cpp)
doppel_port(field_port)
