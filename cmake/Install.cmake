# The installed tree: data, manual, headers and the CMake package. It finds its parts by relative paths.

# cat-run leaves a results/ in whatever folder it runs in.
install(DIRECTORY kernels suites DESTINATION ${CATKIT_DATADIR}/catkit PATTERN results EXCLUDE PATTERN ".*" EXCLUDE)
configure_file(cmake/install-results.cmake.in install-results.cmake @ONLY)
install(SCRIPT ${PROJECT_BINARY_DIR}/install-results.cmake)
install(DIRECTORY docs DESTINATION ${CATKIT_DOCDIR} PATTERN results EXCLUDE PATTERN build EXCLUDE)
install(FILES README.md CHANGELOG.md CONTRIBUTING.md LICENSE DESTINATION ${CATKIT_DOCDIR})

get_property(libraries GLOBAL PROPERTY CATKIT_SHARED_LIBRARIES)
if(NOT CATKIT_FULL)
  install(TARGETS ${libraries} LIBRARY DESTINATION ${CATKIT_LIBDIR} NAMELINK_SKIP OPTIONAL)
  return()
endif()

# All that gets installed, without the tests of a build that has them.
add_custom_target(installable)
add_dependencies(installable commands ${libraries})

# The public headers are these and what they include: the engine, the benchmarks' hooks, and a component's base.
set(pending harness/engine/engine.hpp harness/benchmark/hooks.hpp components/files/file_component.hpp)
while(pending)
  list(POP_FRONT pending header)
  if(header IN_LIST installed_headers)
    continue()
  endif()
  list(APPEND installed_headers ${header})
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${header})
  cmake_path(GET header PARENT_PATH folder)
  install(FILES ${header} DESTINATION ${CATKIT_INCLUDEDIR}/catkit/${folder})
  file(STRINGS ${header} includes REGEX "^#include \"catkit/")
  list(TRANSFORM includes REPLACE "^#include \"catkit/([^\"]+).*" "\\1")
  list(APPEND pending ${includes})
endwhile()

include(CMakePackageConfigHelpers)
install(EXPORT catkit NAMESPACE catkit:: FILE catkit-targets.cmake DESTINATION ${CATKIT_LIBDIR}/cmake/catkit)
write_basic_package_version_file(catkit-config-version.cmake COMPATIBILITY SameMinorVersion)
install(FILES cmake/catkit-config.cmake ${PROJECT_BINARY_DIR}/catkit-config-version.cmake
  DESTINATION ${CATKIT_LIBDIR}/cmake/catkit)
