# All that differs between GCC and Clang, apart from doppel/internal/compiler.hpp. The installed
# package reads this too: either compiler can use a doppel that the other built.

function(doppel_require_compiler language)
  set(oldest_GNU 16)
  set(oldest_Clang 22)
  set(id "${CMAKE_${language}_COMPILER_ID}")
  if(NOT DEFINED oldest_${id} OR CMAKE_${language}_COMPILER_VERSION VERSION_LESS oldest_${id})
    message(FATAL_ERROR "doppel needs GCC 16 or Clang 22 or later, and this project's "
      "CMAKE_${language}_COMPILER is \"${id} ${CMAKE_${language}_COMPILER_VERSION}\". Configure an "
      "empty build folder with -DCMAKE_${language}_COMPILER=PATH; doppel's ci/setup installs both "
      "compilers into .toolchain/env/bin.")
  endif()
endfunction()
doppel_require_compiler(CXX)

# Each compiler's checks call its own runtime, so the C of a port needs the C++ compiler's twin.
function(doppel_require_one_compiler target)
  get_target_property(sources ${target} SOURCES)
  list(FILTER sources INCLUDE REGEX "\\.c$")
  if(NOT sources)
    return()
  endif()
  if(NOT CMAKE_C_COMPILER_LOADED)
    message(FATAL_ERROR "${target} has C sources; add C to the LANGUAGES of project()")
  endif()
  if(NOT CMAKE_C_COMPILER_ID STREQUAL CMAKE_CXX_COMPILER_ID)
    message(FATAL_ERROR "${target} would mix two compilers: ${CMAKE_C_COMPILER} "
      "(${CMAKE_C_COMPILER_ID}) for C and ${CMAKE_CXX_COMPILER} (${CMAKE_CXX_COMPILER_ID}) for C++. "
      "Configure an empty build folder with gcc and g++, or with clang and clang++, as "
      "CMAKE_C_COMPILER and CMAKE_CXX_COMPILER.")
  endif()
  doppel_require_compiler(C)
endfunction()

# Puts a gap after each of TARGET's variables. A real address sanitizer does that already.
function(doppel_part_variables target)
  get_target_property(options ${target} COMPILE_OPTIONS)
  string(TOUPPER "${CMAKE_BUILD_TYPE}" type)
  if("${options} ${CMAKE_C_FLAGS} ${CMAKE_CXX_FLAGS} ${CMAKE_CXX_FLAGS_${type}}" MATCHES
     "-fsanitize=[a-z,-]*(address|thread|memory)")
    return()
  endif()
  set(GNU --param=asan-globals=1 --param=asan-stack=0 --param=asan-instrument-reads=0
          --param=asan-instrument-writes=0 --param=asan-memintrin=0 --param=asan-instrument-allocas=0
          -fno-sanitize-address-use-after-scope)
  set(Clang instrument-reads instrument-writes instrument-atomics instrument-dynamic-allocas
            instrument-byval stack)
  list(TRANSFORM Clang REPLACE ".+" "-mllvm=-asan-\\0=0")
  target_compile_options(${target} PRIVATE
    "$<$<COMPILE_LANGUAGE:C,CXX>:-fsanitize=kernel-address;${${CMAKE_CXX_COMPILER_ID}}>")
endfunction()

# Checks TARGET for undefined behaviour, and shows its edges and comparisons to the search.
function(doppel_instrument target)
  # A plain enum may hold any value in the original, so that check is off. Without contraction,
  # a*b+c rounds twice, as it does in the original. Merged checks would blame the wrong line.
  set(both -fsanitize=undefined,float-cast-overflow -fno-sanitize=enum -fno-sanitize-recover=all
           -ffp-contract=off)
  # As calls, their operands reach the search.
  foreach(function strcmp strncmp strcasecmp strncasecmp strstr memcmp)
    list(APPEND both -fno-builtin-${function})
  endforeach()
  set(GNU -g1 -fzero-init-padding-bits=all -fstrict-flex-arrays=1 -fno-crossjumping -fno-tree-tail-merge -fno-ipa-icf
          -fsanitize-coverage=trace-pc,trace-cmp)
  set(Clang -gline-tables-only -fno-sanitize-merge
            -fsanitize-coverage=inline-8bit-counters,pc-table,trace-cmp)
  target_compile_options(${target} PRIVATE
    "$<$<COMPILE_LANGUAGE:C,CXX>:${both};${${CMAKE_CXX_COMPILER_ID}}>")
  target_link_options(${target} PUBLIC -fsanitize=undefined)
  target_link_libraries(${target} PUBLIC doppel::probes)
  # Sources and options may be added after this call.
  foreach(step doppel_require_one_compiler doppel_part_variables)
    cmake_language(EVAL CODE "cmake_language(DEFER CALL ${step} [[${target}]])")
  endforeach()
endfunction()
