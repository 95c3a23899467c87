# The libraries that doppel links, from wherever they are installed.
block(SCOPE_FOR VARIABLES)
# A conda environment has them beside the compiler, and ci/setup puts them in this checkout.
cmake_path(SET compiler_prefix NORMALIZE "${CMAKE_CXX_COMPILER}/../..")
list(APPEND CMAKE_PREFIX_PATH ${PROJECT_SOURCE_DIR}/.toolchain/env ${compiler_prefix})

# libFuzzer comes with Clang, and links into GCC's programs too.
set(folders "")
if(CMAKE_CXX_COMPILER_ID STREQUAL "Clang")
  execute_process(COMMAND ${CMAKE_CXX_COMPILER} -print-resource-dir
                  OUTPUT_VARIABLE folders OUTPUT_STRIP_TRAILING_WHITESPACE)
endif()
cmake_path(CONVERT "$ENV{CMAKE_PREFIX_PATH}" TO_CMAKE_PATH_LIST prefixes)
foreach(prefix IN LISTS CMAKE_PREFIX_PATH prefixes ITEMS /usr)
  file(GLOB found ${prefix}/lib/clang/2[2-9] ${prefix}/lib/llvm-2[2-9]/lib/clang/*)
  list(APPEND folders ${found})
endforeach()
foreach(pair "libfuzzer;fuzzer_no_main" "libfuzzer_main;fuzzer")
  list(POP_FRONT pair target name)
  find_library(DOPPEL_${target} NAMES clang_rt.${name}-x86_64 clang_rt.${name} HINTS ${folders}
               PATH_SUFFIXES lib/linux lib/x86_64-unknown-linux-gnu lib/x86_64-pc-linux-gnu)
  if(NOT DOPPEL_${target})
    message(FATAL_ERROR "Building doppel needs libFuzzer and the libraries of its environment.yml. "
      "Run ci/setup in a checkout of doppel, and add its .toolchain/env to CMAKE_PREFIX_PATH.")
  endif()
  add_library(doppel::${target} STATIC IMPORTED GLOBAL)
  set_target_properties(doppel::${target} PROPERTIES IMPORTED_LOCATION ${DOPPEL_${target}})
endforeach()

find_package(PkgConfig REQUIRED)
# 2.1.2 is needed, and checked where it is included: its pkg-config file says 2.1.1.
pkg_check_modules(doppel_unicorn REQUIRED IMPORTED_TARGET GLOBAL unicorn>=2.1.1)
pkg_check_modules(doppel_capstone REQUIRED IMPORTED_TARGET GLOBAL capstone>=5)
find_package(LIEF 0.17 REQUIRED GLOBAL COMPONENTS SHARED)
# LLVM's own package would bring all of LLVM, and this library needs nothing else.
find_library(DOPPEL_demangle NAMES libLLVMDemangle.a REQUIRED)
find_path(DOPPEL_demangle_headers llvm/Demangle/Demangle.h REQUIRED)
add_library(doppel::demangle STATIC IMPORTED GLOBAL)
set_target_properties(doppel::demangle PROPERTIES IMPORTED_LOCATION ${DOPPEL_demangle}
                      INTERFACE_INCLUDE_DIRECTORIES ${DOPPEL_demangle_headers})
find_package(Boost 1.84 REQUIRED CONFIG GLOBAL)
find_package(OpenSSL REQUIRED GLOBAL COMPONENTS Crypto)
find_package(fmt REQUIRED GLOBAL)
find_package(CLI11 REQUIRED GLOBAL)
find_package(nlohmann_json REQUIRED GLOBAL)
find_package(rapidcheck REQUIRED GLOBAL)


endblock()
