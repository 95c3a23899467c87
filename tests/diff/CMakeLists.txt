# One program, built as an original and as its decompilation. The original has only its exports for
# names, no relocations and a runtime of its own. Both want the same addresses.
find_program(DOPPEL_CLANG clang REQUIRED)
find_program(DOPPEL_LLD_LINK lld-link REQUIRED)
string(JOIN "\n" runtime calloc free malloc memcpy memset printf puts rand realloc sprintf srand
       strcmp strcpy strlen)
file(CONFIGURE OUTPUT msvcrt.def CONTENT "LIBRARY msvcrt.dll\nEXPORTS\n${runtime}\n")
file(CONFIGURE OUTPUT engine.def CONTENT "LIBRARY engine.dll\nEXPORTS\ndraw\nget_cursor\nplay\n")
set(here ${CMAKE_CURRENT_SOURCE_DIR})

# add_diff_build(NAME COMPILE flag... LINK flag...)
function(add_diff_build name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "COMPILE;LINK")
  add_custom_command(OUTPUT ${name}.dll VERBATIM
    DEPENDS game.inc data.inc calls.inc runtime.inc
    COMMAND ${DOPPEL_CLANG} --no-default-config --target=i686-pc-windows-msvc -std=c++23 -w
            -fno-exceptions -fno-rtti ${arg_COMPILE} -x c++ -c ${here}/game.inc -o ${name}.obj
    COMMAND ${DOPPEL_LLD_LINK} /lib /machine:x86 /def:msvcrt.def /out:${name}_msvcrt.lib
    COMMAND ${DOPPEL_LLD_LINK} /lib /machine:x86 /def:engine.def /out:${name}_engine.lib
    COMMAND ${DOPPEL_LLD_LINK} /dll /noentry /nodefaultlib /brepro /safeseh:no /base:0x400000
            ${arg_LINK} /out:${name}.dll ${name}.obj ${name}_msvcrt.lib ${name}_engine.lib)
endfunction()
add_diff_build(original COMPILE -O2 -march=i686 -DIS_ORIGINAL LINK /fixed)
add_diff_build(unoptimised COMPILE -O0 -march=i686 -DHAS_MISTAKES LINK /debug:symtab)
add_diff_build(stripped COMPILE -O1 -march=i686 -DHAS_MISTAKES LINK /fixed /map:stripped.map)
add_diff_build(faithful COMPILE -Os -march=i686 LINK /debug:symtab)
add_custom_target(diff_builds DEPENDS original.dll unoptimised.dll stripped.dll faithful.dll)

doppel_add_tests(diff_tests SOURCES diff_test.cpp workers_test.cpp
                 LIBRARIES nlohmann_json::nlohmann_json doppel_harness)
target_compile_definitions(diff_tests PRIVATE SUITE="$<TARGET_FILE:toy_suite>"
                                              BUILDS="${CMAKE_CURRENT_BINARY_DIR}")
add_dependencies(diff_tests diff_builds toy_suite)
