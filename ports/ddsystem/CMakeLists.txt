doppel_add_original(ddsystem original/ddsystem.asm)

add_library(ddsystem_port STATIC decompress.cpp script.cpp)
doppel_port(ddsystem_port)

add_library(ddsystem_repair STATIC repair.cpp)

find_package(Iconv REQUIRED)
add_library(ddsystem_archive STATIC archive/archive.cpp archive/extract.cpp archive/file_names.cpp
                                    archive/seeds.cpp)
target_link_libraries(ddsystem_archive PUBLIC ddsystem_port doppel_emu PRIVATE Iconv::Iconv)

add_executable(ddp-extract archive/main.cpp)
target_link_libraries(ddp-extract PRIVATE ddsystem_archive)

doppel_add_bindings(ddsystem_bindings SOURCES bindings.cpp LIBRARIES ddsystem_port ddsystem_repair
                    CORPUS ${PROJECT_SOURCE_DIR}/corpus ORIGINALS ${DOPPEL_ORIGINALS})
add_dependencies(ddsystem_bindings ddsystem_original)
