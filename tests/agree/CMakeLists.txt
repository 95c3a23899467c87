# Ports that must not pass, and ports that must. The originals are C, built into PE32 DLLs whose
# sections of 64 KiB keep the globals at 0x10030000.
find_program(DOPPEL_CLANG clang REQUIRED)
find_program(DOPPEL_LLD_LINK lld-link REQUIRED)
string(JOIN "\n" imports calloc free malloc memcmp memcpy memset realloc strcmp strcpy strlen strncmp
       strncpy _ftol _stricmp)
file(CONFIGURE OUTPUT msvcrt.def CONTENT "LIBRARY msvcrt.dll\nEXPORTS\n${imports}\n")
file(CONFIGURE OUTPUT engine.def CONTENT "LIBRARY engine.dll\nEXPORTS\nlog_event\nplay\nsubmit\n")

function(add_agree_original name source level)
  add_custom_command(OUTPUT ${name}.dll DEPENDS ${source} VERBATIM
    COMMAND ${DOPPEL_CLANG} --no-default-config --target=i686-pc-windows-msvc -march=i686 -std=c23
            ${level} -fno-builtin -fwrapv -x c -c ${CMAKE_CURRENT_SOURCE_DIR}/${source} -o ${name}.obj
    COMMAND ${DOPPEL_LLD_LINK} /lib /machine:x86 /def:msvcrt.def /out:${name}_msvcrt.lib
    COMMAND ${DOPPEL_LLD_LINK} /lib /machine:x86 /def:engine.def /out:${name}_engine.lib
    COMMAND ${DOPPEL_LLD_LINK} /dll /noentry /nodefaultlib /brepro /driver /align:65536 /opt:noicf
            /out:${name}.dll ${name}.obj ${name}_msvcrt.lib ${name}_engine.lib)
endfunction()
add_agree_original(first first.inc -O1)
add_agree_original(second_O0 second.inc -O0)
add_agree_original(second_O2 second.inc -O2)
add_custom_target(agree_originals DEPENDS first.dll second_O0.dll second_O2.dll)

# One of the bindings is in a static library, where nothing refers to it.
add_library(agree_library STATIC in_library.cpp)
doppel_port(agree_library)
target_link_libraries(agree_library PRIVATE doppel::harness)

doppel_add_suite(agree NO_TESTS SOURCES first.cpp second_calls.cpp second_state.cpp second_search.cpp
                 LIBRARIES agree_library ORIGINALS ${CMAKE_CURRENT_BINARY_DIR})
set_target_properties(agree PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/bin)
add_dependencies(agree_bindings agree_originals)
doppel_add_tests(agree_tests SOURCES agree_test.cpp LIBRARIES agree_bindings)
