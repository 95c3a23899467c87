# The libraries that doppel links, from wherever they are installed. The package reads this too.
block(SCOPE_FOR VARIABLES)
# A conda environment has them beside the compiler.
cmake_path(SET compiler_prefix NORMALIZE "${CMAKE_CXX_COMPILER}/../..")
list(APPEND CMAKE_PREFIX_PATH ${compiler_prefix})

find_package(PkgConfig REQUIRED)
# 2.1.2 is needed, and checked where it is included: its pkg-config file says 2.1.1.
pkg_check_modules(doppel_unicorn REQUIRED IMPORTED_TARGET GLOBAL unicorn>=2.1.1)
pkg_check_modules(doppel_capstone REQUIRED IMPORTED_TARGET GLOBAL capstone>=5)
find_package(LIEF 0.17 REQUIRED GLOBAL COMPONENTS SHARED)
find_package(Boost 1.84 REQUIRED CONFIG GLOBAL)
find_package(OpenSSL REQUIRED GLOBAL COMPONENTS Crypto)
find_package(fmt REQUIRED GLOBAL)
find_package(CLI11 REQUIRED GLOBAL)
find_package(nlohmann_json REQUIRED GLOBAL)
find_package(rapidcheck REQUIRED GLOBAL)

foreach(name fuzzer_no_main-x86_64 fuzzer_no_main)
  execute_process(COMMAND ${CMAKE_CXX_COMPILER} -print-file-name=libclang_rt.${name}.a
                  OUTPUT_VARIABLE fuzzer OUTPUT_STRIP_TRAILING_WHITESPACE)
  if(EXISTS "${fuzzer}")
    break()
  endif()
endforeach()
if(NOT EXISTS "${fuzzer}")
  message(FATAL_ERROR "${CMAKE_CXX_COMPILER} has no libFuzzer; install its compiler-rt package")
endif()
add_library(doppel::libfuzzer STATIC IMPORTED GLOBAL)
set_target_properties(doppel::libfuzzer PROPERTIES IMPORTED_LOCATION ${fuzzer})
endblock()
