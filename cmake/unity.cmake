# doppel_group_sources(TARGET): in a unity build (CMAKE_UNITY_BUILD, which the presets turn on),
# compiles the sources of each folder as one unit. Parsing the standard library is most of the cost
# of a small file, so this takes the build and clang-tidy to about a third of their time. Names in
# anonymous namespaces must therefore be distinct within a folder.
function(doppel_group_sources target)
  get_target_property(sources ${target} SOURCES)
  set_target_properties(${target} PROPERTIES UNITY_BUILD_MODE GROUP)
  foreach(source IN LISTS sources)
    cmake_path(GET source PARENT_PATH folder)
    cmake_path(GET folder FILENAME group)
    set_source_files_properties(${source} PROPERTIES UNITY_GROUP ${group})
  endforeach()
endfunction()
