# What `cmake --install` and CPack give. The program finds share/doppel from its own place.
include(CMakePackageConfigHelpers)
set(package lib/cmake/doppel)

foreach(library guest probes emu harness commands entry)
  set_target_properties(doppel_${library} PROPERTIES EXPORT_NAME ${library})
  install(TARGETS doppel_${library} EXPORT doppel-targets ARCHIVE DESTINATION lib
          INCLUDES DESTINATION include)
endforeach()
install(DIRECTORY emu/include/ harness/include/ DESTINATION include)
install(EXPORT doppel-targets NAMESPACE doppel:: DESTINATION ${package})
configure_file(cmake/doppel-config.cmake.in package/doppel-config.cmake @ONLY)
write_basic_package_version_file(package/doppel-config-version.cmake COMPATIBILITY AnyNewerVersion)
install(DIRECTORY ${PROJECT_BINARY_DIR}/package/ DESTINATION ${package})
install(FILES cmake/compiler.cmake cmake/routine_tests.cmake
              cmake/suite.cmake DESTINATION ${package})
install(DIRECTORY examples DESTINATION share/doppel PATTERN build EXCLUDE PATTERN *.exe EXCLUDE)
install(DIRECTORY docs DESTINATION share/doc/doppel)
install(FILES LICENSE README.md DESTINATION share/doc/doppel OPTIONAL)

if(DOPPEL_BUILD_PORTS)
  set(programs doppel ddp-extract)
  install(DIRECTORY ${DOPPEL_ORIGINALS} corpus DESTINATION share/doppel)
else()
  doppel_add_suite(doppel NO_TESTS)
  set(programs doppel)
endif()
add_dependencies(doppel doppel_entry)

# The package holds every library that it needs, so a project needs only a compiler and CMake.
set_target_properties(${programs} PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON BUILD_WITH_INSTALL_RPATH ON
                      INSTALL_RPATH "$ORIGIN/../lib/doppel;$ORIGIN/../lib/doppel/compiler")
install(TARGETS ${programs} RUNTIME_DEPENDENCY_SET libraries RUNTIME DESTINATION bin)
# The compiler's own libraries lie apart, since a project's compiler may bring newer ones.
set(of_the_compiler "^lib(stdc\\+\\+|gcc_s|ubsan)\\.so")
set(of_the_system "^ld-linux" "^lib(c|m|dl|rt|pthread|resolv|util)\\.so")
install(RUNTIME_DEPENDENCY_SET libraries DESTINATION lib/doppel
        PRE_EXCLUDE_REGEXES ${of_the_system} ${of_the_compiler})
install(RUNTIME_DEPENDENCY_SET libraries DESTINATION lib/doppel/compiler
        PRE_INCLUDE_REGEXES ${of_the_compiler} PRE_EXCLUDE_REGEXES ".")
foreach(library libfuzzer libfuzzer_main demangle)
  install(FILES ${DOPPEL_${library}} DESTINATION lib/doppel RENAME ${library}.a)
endforeach()
get_target_property(boost Boost::headers INTERFACE_INCLUDE_DIRECTORIES)
install(DIRECTORY ${boost}/boost/pfr DESTINATION include/doppel/bundled/boost)

# The licence of all that is bundled or compiled in, by the name of its conda-forge package.
cmake_path(SET licences NORMALIZE "${boost}/../share/licenses")
set(DOPPEL_LICENCES ${licences} CACHE PATH "Holds a folder of licence texts for each bundled library")
foreach(name cli11 compiler-rt22_linux-64 fmt gcc-libs libboost-headers libcapstone libiconv liblief
             llvmdev mbedtls nlohmann_json openssl rapidcheck unicorn)
  install(DIRECTORY ${DOPPEL_LICENCES}/${name} DESTINATION share/doc/doppel/licences)
endforeach()
# GCC's libraries come with their exception alone, and it refers to this text.
install(FILES ${DOPPEL_LICENCES}/ld_impl_linux-64/COPYING3 DESTINATION share/doc/doppel/licences/gcc-libs)

set(CPACK_GENERATOR TGZ)
set(CPACK_PACKAGE_FILE_NAME doppel-${PROJECT_VERSION}-linux-x86_64)
set(CPACK_RESOURCE_FILE_LICENSE ${PROJECT_SOURCE_DIR}/LICENSE)
set(CPACK_ARCHIVE_COMPRESSION_LEVEL 1)
include(CPack)
