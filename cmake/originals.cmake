set(DOPPEL_ORIGINALS ${PROJECT_BINARY_DIR}/share/doppel/originals)

# doppel_add_original(NAME SOURCE [INCLUDED...]): assembles SOURCE, written with the macros of
# pe32.inc, into ${DOPPEL_ORIGINALS}/NAME.exe, as the target NAME_original. INCLUDED names the
# other files that it reads.
function(doppel_add_original name source)
  find_program(DOPPEL_NASM nasm REQUIRED)
  cmake_path(ABSOLUTE_PATH source)
  cmake_path(GET source PARENT_PATH folder)
  set(output ${DOPPEL_ORIGINALS}/${name}.exe)
  add_custom_command(OUTPUT ${output}
    COMMAND ${CMAKE_COMMAND} -E make_directory ${DOPPEL_ORIGINALS}
    COMMAND ${DOPPEL_NASM} -f bin -Werror -I ${CMAKE_CURRENT_FUNCTION_LIST_DIR}/ -I ${folder}/
            -o ${output} ${source}
    DEPENDS ${source} ${ARGN} ${CMAKE_CURRENT_FUNCTION_LIST_DIR}/pe32.inc
    COMMENT "Assembling ${name}.exe"
    VERBATIM)
  add_custom_target(${name}_original ALL DEPENDS ${output})
endfunction()
