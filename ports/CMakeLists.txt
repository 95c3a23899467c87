# One folder a game. Each has a port and GAME_bindings.
file(GLOB games CONFIGURE_DEPENDS */CMakeLists.txt)
foreach(game IN LISTS games)
  cmake_path(GET game PARENT_PATH folder)
  add_subdirectory(${folder})
  cmake_path(GET folder FILENAME name)
  if(TARGET ${name}_bindings)
    list(APPEND bindings ${name}_bindings)
  endif()
  if(TARGET ${name}_original)
    list(APPEND originals ${name}_original)
  endif()
endforeach()

doppel_add_suite(doppel LIBRARIES ${bindings} CORPUS ../corpus
                 ORIGINALS ${DOPPEL_ORIGINALS} ${DOPPEL_SAMPLES})
add_dependencies(doppel ${originals})
doppel_add_fuzzer(doppel)
