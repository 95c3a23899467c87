# cmake -DROOT=DIR -P layers.cmake: fails if a file includes one of a layer that is listed after its
# own, or is in no layer. docs/architecture.md says what each is for.
set(layers
  emu/include emu/support emu/image emu/decode emu/memory emu/trace emu/cpu emu/windows emu/call
  emu/analysis
  harness/include harness/probes harness/support harness/model harness/world harness/store
  harness/side harness/judge harness/search harness/explain harness/drive harness/fuzz
  harness/pairing harness/invent harness/compare harness/diff
  harness/report harness/draft harness/bind harness/cli harness/entry)

file(GLOB_RECURSE files RELATIVE ${ROOT} ${ROOT}/emu/*.?pp ${ROOT}/harness/*.?pp)
foreach(file IN LISTS files)
  string(REGEX MATCH "^[^/]+/[^/]+" own ${file})
  list(FIND layers ${own} own_rank)
  if(own_rank LESS 0)
    message(SEND_ERROR "${file} is in no layer; add its folder to ${CMAKE_CURRENT_LIST_FILE}")
  endif()
  file(STRINGS ${ROOT}/${file} includes REGEX "^#include [\"<](emu|harness|ports|tests|doppel)/")
  foreach(include IN LISTS includes)
    string(REGEX REPLACE "^#include .([^\">]+).*" "\\1" path "${include}")
    if(EXISTS ${ROOT}/emu/include/${path})
      set(path emu/include)
    elseif(path MATCHES "^doppel/")
      set(path harness/include)
    endif()
    string(REGEX MATCH "^[^/]+/[^/]+" used ${path})
    list(FIND layers ${used} rank)
    if(rank LESS 0 OR rank GREATER own_rank)
      message(SEND_ERROR "${file}: ${own} must not depend on ${used}")
    endif()
  endforeach()
endforeach()
