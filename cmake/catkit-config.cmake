# Where /lib links to /usr/lib, CMake may find this folder below /, which is not the prefix.
get_filename_component(_catkit_folder "${CMAKE_CURRENT_LIST_DIR}" REALPATH)
include("${_catkit_folder}/catkit-targets.cmake")
unset(_catkit_folder)
if(CMAKE_VERSION VERSION_GREATER_EQUAL 3.19)
  include(${CMAKE_CURRENT_LIST_DIR}/catkit-benchmark.cmake)
  cmake_language(DEFER CALL _catkit_settle_google_benchmark)
endif()
