# The installed tree: data, manual, headers and the CMake package. It finds its parts by relative paths.

# cat-run leaves a results/ in whatever folder it runs in.
install(DIRECTORY kernels suites DESTINATION share/catkit PATTERN results EXCLUDE PATTERN ".*" EXCLUDE)
configure_file(cmake/install-results.cmake.in install-results.cmake @ONLY)
install(SCRIPT ${PROJECT_BINARY_DIR}/install-results.cmake)
install(DIRECTORY docs DESTINATION share/doc/catkit PATTERN results EXCLUDE PATTERN build EXCLUDE)
install(FILES README.md CHANGELOG.md CONTRIBUTING.md LICENSE DESTINATION share/doc/catkit)

get_property(libraries GLOBAL PROPERTY CATKIT_SHARED_LIBRARIES)
if(NOT CATKIT_FULL)
  install(TARGETS ${libraries} LIBRARY DESTINATION lib NAMELINK_SKIP OPTIONAL)
  return()
endif()

# All that gets installed, without the tests of a build that has them.
add_custom_target(installable)
add_dependencies(installable commands ${libraries})

include(CMakePackageConfigHelpers)
install(DIRECTORY base components harness DESTINATION include/catkit
  FILES_MATCHING PATTERN "*.hpp" REGEX "harness/(gpu|kernel|papi|recording|run|trace)$" EXCLUDE)
install(EXPORT catkit NAMESPACE catkit:: FILE catkit-targets.cmake DESTINATION lib/cmake/catkit)
write_basic_package_version_file(catkit-config-version.cmake COMPATIBILITY SameMinorVersion)
install(FILES cmake/catkit-config.cmake ${PROJECT_BINARY_DIR}/catkit-config-version.cmake
  DESTINATION lib/cmake/catkit)
