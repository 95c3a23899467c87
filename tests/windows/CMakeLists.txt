find_program(DOPPEL_NASM nasm REQUIRED)
find_program(DOPPEL_CLANG clang REQUIRED)
find_program(DOPPEL_LLD_LINK lld-link REQUIRED)
set(fixture ${CMAKE_CURRENT_SOURCE_DIR}/fixture)

add_custom_command(OUTPUT program.dll
  COMMAND ${DOPPEL_NASM} -f win32 -Werror -o frames.obj ${fixture}/frames.asm
  COMMAND ${DOPPEL_CLANG} --no-default-config --target=i686-pc-windows-msvc -O1 -fno-builtin
          -c ${fixture}/program.c -o program.obj
  COMMAND ${DOPPEL_CLANG} --no-default-config --target=i686-pc-windows-msvc -O1 -x c++
          -c ${fixture}/classes.inc -o classes.obj
  COMMAND ${DOPPEL_LLD_LINK} /lib /machine:x86 /def:${fixture}/msvcrt.def /out:msvcrt.lib
  COMMAND ${DOPPEL_LLD_LINK} /dll /noentry /nodefaultlib /safeseh:no /noimplib /out:program.dll
          program.obj classes.obj frames.obj msvcrt.lib
  DEPENDS ${fixture}/frames.asm ${fixture}/program.c ${fixture}/classes.inc ${fixture}/msvcrt.def
  VERBATIM)
add_custom_target(windows_fixture DEPENDS program.dll)

file(GLOB sources CONFIGURE_DEPENDS *_test.cpp)
doppel_add_tests(windows_tests SOURCES ${sources} LIBRARIES doppel_emu)
add_dependencies(windows_tests windows_fixture)

doppel_add_bindings(convention_bindings SOURCES conventions.cpp ORIGINALS ${CMAKE_CURRENT_BINARY_DIR})
target_compile_options(convention_bindings PRIVATE -O0)
doppel_add_tests(convention_tests SOURCES verdicts.cpp LIBRARIES convention_bindings)
add_dependencies(convention_tests windows_fixture)

add_test(NAME Conventions.RefuseAWideCharacterOfFourBytes
  COMMAND ${CMAKE_CXX_COMPILER} -std=c++23 -fsyntax-only -x c++ ${fixture}/wide_character.inc
          "-I$<JOIN:$<TARGET_PROPERTY:convention_bindings,INCLUDE_DIRECTORIES>,;-I>"
  COMMAND_EXPAND_LISTS)
set_tests_properties(Conventions.RefuseAWideCharacterOfFourBytes PROPERTIES
                     PASS_REGULAR_EXPRESSION "Use char16_t")
