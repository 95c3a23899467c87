# doppel_compile_original(NAME SOURCE FLAG...): compiles SOURCE for 32-bit Windows and links it into
# ${DOPPEL_TEST_ORIGINALS}/NAME.exe, as the target NAME_original. Sections start 64 KiB apart.
set(DOPPEL_TEST_ORIGINALS ${PROJECT_BINARY_DIR}/tests/originals)

function(doppel_compile_original name source)
  find_program(DOPPEL_LLD_LINK lld-link REQUIRED)
  set(here ${CMAKE_CURRENT_FUNCTION_LIST_DIR})
  cmake_path(ABSOLUTE_PATH source)
  find_program(DOPPEL_CLANG clang REQUIRED)
  set(compile ${DOPPEL_CLANG} --no-default-config --target=i686-pc-windows-msvc -std=c++23
              -ffreestanding -fno-exceptions -fno-rtti -ffp-contract=off -Wall -Werror -c)
  add_custom_command(OUTPUT ${DOPPEL_TEST_ORIGINALS}/${name}.exe
    COMMAND ${CMAKE_COMMAND} -E make_directory ${DOPPEL_TEST_ORIGINALS}
    COMMAND ${compile} ${ARGN} -x c++ ${source} -o ${name}.obj
    COMMAND ${compile} -O1 -x c++ ${here}/runtime.inc -o ${name}_runtime.obj
    COMMAND ${DOPPEL_LLD_LINK} /lib /machine:x86 /def:${here}/msvcrt.def /out:${name}_imports.lib
    COMMAND ${DOPPEL_LLD_LINK} /dll /noentry /nodefaultlib /safeseh:no /base:0x400000 /opt:noicf
            /align:0x10000 /driver /noimplib ${name}.obj ${name}_runtime.obj ${name}_imports.lib
            /out:${DOPPEL_TEST_ORIGINALS}/${name}.exe
    DEPENDS ${source} ${here}/runtime.inc ${here}/msvcrt.def
    COMMENT "Compiling ${name}.exe"
    VERBATIM)
  add_custom_target(${name}_original DEPENDS ${DOPPEL_TEST_ORIGINALS}/${name}.exe)
endfunction()
