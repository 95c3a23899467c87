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
write_basic_package_version_file(package/doppel-config-version.cmake COMPATIBILITY SameMinorVersion)
install(DIRECTORY ${PROJECT_BINARY_DIR}/package/ DESTINATION ${package})
install(FILES cmake/compiler.cmake cmake/dependencies.cmake cmake/routine_tests.cmake
              cmake/suite.cmake DESTINATION ${package})
install(DIRECTORY examples DESTINATION share/doppel PATTERN build EXCLUDE PATTERN *.exe EXCLUDE)
install(DIRECTORY docs DESTINATION share/doc/doppel)
install(FILES LICENSE README.md DESTINATION share/doc/doppel OPTIONAL)

if(DOPPEL_BUILD_PORTS)
  add_dependencies(doppel doppel_entry)
  # With their shared libraries, so that they run where the toolchain is not installed.
  set_target_properties(doppel ddp-extract PROPERTIES INSTALL_RPATH "$ORIGIN/../lib/doppel"
                        INSTALL_RPATH_USE_LINK_PATH ON BUILD_WITH_INSTALL_RPATH ON)
  install(TARGETS doppel ddp-extract RUNTIME_DEPENDENCY_SET libraries RUNTIME DESTINATION bin)
  install(RUNTIME_DEPENDENCY_SET libraries DESTINATION lib/doppel
          PRE_EXCLUDE_REGEXES "^ld-linux" "^lib(c|m|dl|rt|pthread|resolv|util)\\.so")
  install(DIRECTORY ${DOPPEL_ORIGINALS} corpus DESTINATION share/doppel)
endif()

set(CPACK_GENERATOR TGZ)
set(CPACK_PACKAGE_FILE_NAME doppel-${PROJECT_VERSION}-linux-x86_64)
set(CPACK_RESOURCE_FILE_LICENSE ${PROJECT_SOURCE_DIR}/LICENSE)
set(CPACK_ARCHIVE_COMPRESSION_LEVEL 1)
include(CPack)
