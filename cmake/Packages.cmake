# The .deb and the tarball that CPack makes.

set(CPACK_GENERATOR DEB TGZ)
set(CPACK_VERBATIM_VARIABLES ON)
set(CPACK_PACKAGE_FILE_NAME catkit-${PROJECT_VERSION}-linux-${CMAKE_SYSTEM_PROCESSOR})
set(CPACK_PACKAGE_CONTACT "The catkit authors")
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "find out what performance counters really count")
set(CPACK_PACKAGE_DESCRIPTION
  "catkit runs small kernels whose true counts are known, reads the counters
around them, and fits the readings. The result is a verdict on each preset,
such as PAPI_DP_OPS, and a preset table for hardware that has none.

This package has the commands, their data, and the libraries and headers that
serve C++ programs, Google Benchmark and PAPI's C interface.")
set(CPACK_STRIP_FILES ON)
set(CPACK_INSTALL_DEFAULT_DIRECTORY_PERMISSIONS
  OWNER_READ OWNER_WRITE OWNER_EXECUTE GROUP_READ GROUP_EXECUTE WORLD_READ WORLD_EXECUTE)
set(CPACK_PRE_BUILD_SCRIPTS ${CMAKE_CURRENT_LIST_DIR}/debian-tree.cmake)

set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_COMPRESSION_TYPE xz)
set(CPACK_DEBIAN_PACKAGE_CONTROL_STRICT_PERMISSION ON)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
# dpkg-shlibdeps adds what is linked. These are loaded or run later.
set(CPACK_DEBIAN_PACKAGE_DEPENDS "binutils, libhwloc15, libpfm4")
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS valgrind)
set(CPACK_DEBIAN_PACKAGE_SUGGESTS "bash-completion, libbenchmark-dev, llvm")

include(CPack)
# CPack's source package would hold the build folder and the user's recordings; git archive does that job.
file(REMOVE ${PROJECT_BINARY_DIR}/CPackSourceConfig.cmake)
