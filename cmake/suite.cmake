# doppel_port(TARGET): compiles TARGET as port code, checked for undefined behaviour.
function(doppel_port target)
  target_link_libraries(${target} PUBLIC doppel::guest)
  target_compile_options(${target} PRIVATE -fsanitize=undefined -fsanitize-trap=undefined)
endfunction()
