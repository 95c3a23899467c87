# One small DLL, built as each compiler setting and linker option makes it, with its map files.
find_program(DOPPEL_NASM nasm REQUIRED)
find_program(DOPPEL_CLANG clang REQUIRED)
find_program(DOPPEL_LLD_LINK lld-link REQUIRED)
find_program(DOPPEL_DLLTOOL llvm-dlltool REQUIRED)
set(fixture ${CMAKE_CURRENT_SOURCE_DIR}/fixture)

add_custom_command(OUTPUT idioms.obj runtime.lib late.lib
  COMMAND ${DOPPEL_NASM} -f win32 -Werror -o idioms.obj ${fixture}/idioms.asm
  COMMAND ${DOPPEL_DLLTOOL} -m i386 -d ${fixture}/runtime.def -l runtime.lib
  COMMAND ${DOPPEL_DLLTOOL} -m i386 -d ${fixture}/late.def -l late.lib
  DEPENDS ${fixture}/idioms.asm ${fixture}/runtime.def ${fixture}/late.def
  VERBATIM)

set(link_options_Os /align:32 /filealign:32 /driver)
foreach(level O0 O2 Os)
  add_custom_command(OUTPUT ${level}.dll
    COMMAND ${DOPPEL_CLANG} --no-default-config --target=i686-pc-windows-msvc -${level}
            -std=c23 -fno-builtin -c ${fixture}/game.c -o ${level}.obj
    COMMAND ${DOPPEL_LLD_LINK} /dll /noentry /nodefaultlib /safeseh:no /noimplib /out:${level}.dll
            /map:${level}.map /lldmap:${level}.lldmap /delayload:late.dll ${link_options_${level}}
            ${level}.obj idioms.obj runtime.lib late.lib
    DEPENDS ${fixture}/game.c idioms.obj runtime.lib late.lib
    VERBATIM)
  list(APPEND libraries ${level}.dll)
endforeach()
add_custom_target(static_fixtures DEPENDS ${libraries})

doppel_add_tests(static_tests SOURCES image_test.cpp files_test.cpp code_test.cpp analysis_test.cpp
                 LIBRARIES doppel_emu)
add_dependencies(static_tests static_fixtures)

# Drafts must compile: these are built as one file into a suite, which the command tests run.
add_executable(write_drafts write_drafts.cpp)
target_link_libraries(write_drafts PRIVATE doppel_harness)
add_custom_command(OUTPUT drafts.cpp
  COMMAND write_drafts ${DOPPEL_SAMPLES} O2.dll O2.map drafts.cpp
  DEPENDS write_drafts static_fixtures O2.dll
  VERBATIM)
doppel_add_suite(drafts NO_TESTS SOURCES drafts.cpp ORIGINALS ${DOPPEL_SAMPLES} ${CMAKE_CURRENT_BINARY_DIR})
# An empty port reads none of its parameters.
target_compile_options(drafts_bindings PRIVATE -O0 -Wno-unused-parameter)
set_target_properties(drafts_bindings PROPERTIES UNITY_BUILD OFF)
set_target_properties(write_drafts drafts PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/bin)

doppel_add_tests(static_command_tests SOURCES command_test.cpp
                 LIBRARIES doppel_emu nlohmann_json::nlohmann_json)
add_dependencies(static_command_tests drafts)
