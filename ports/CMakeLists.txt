# One folder a game.
file(GLOB games CONFIGURE_DEPENDS */CMakeLists.txt)
foreach(game IN LISTS games)
  cmake_path(GET game PARENT_PATH folder)
  add_subdirectory(${folder})
endforeach()
