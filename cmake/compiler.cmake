# Ports need Clang's sanitizers and libFuzzer, and bindings need its structured binding packs.
if(NOT CMAKE_CXX_COMPILER_ID STREQUAL "Clang" OR CMAKE_CXX_COMPILER_VERSION VERSION_LESS 21)
  if(NOT EXISTS "${doppel_built_with}")
    set(doppel_built_with "/path/to/clang++ (doppel's ci/setup installs .toolchain/env/bin/clang++)")
  endif()
  message(FATAL_ERROR "doppel needs Clang 21 or later, and this project's C++ compiler is "
    "\"${CMAKE_CXX_COMPILER_ID} ${CMAKE_CXX_COMPILER_VERSION}\". Configure an empty build folder with\n"
    "  -DCMAKE_CXX_COMPILER=${doppel_built_with}")
endif()
