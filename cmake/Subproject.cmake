# What a parent project needs of catkit's targets, under FetchContent or add_subdirectory.

# project() lends its version to a parent that has none.
if("${${CMAKE_PROJECT_NAME}_VERSION}" STREQUAL "")
  foreach(part "" _MAJOR _MINOR _PATCH _TWEAK)
    unset(CMAKE_PROJECT_VERSION${part} CACHE)
  endforeach()
endif()

get_property(libraries GLOBAL PROPERTY CATKIT_SHARED_LIBRARIES)
set_target_properties(${libraries} catkit-benchmark PROPERTIES SYSTEM ON)
# Lets the parent's program find these libraries once both are installed. It goes through a file because CMake's
# generators each mangle a dollar sign in a link option in their own way.
set(run_path ${PROJECT_BINARY_DIR}/run-path.rsp)
file(CONFIGURE OUTPUT ${run_path} CONTENT "-Wl,-rpath,$ORIGIN/../lib\n")
foreach(library IN LISTS libraries)
  target_link_options(${library} INTERFACE "$<BUILD_INTERFACE:@${run_path}>")
endforeach()

include(${CMAKE_CURRENT_LIST_DIR}/catkit-benchmark.cmake)
cmake_language(DEFER DIRECTORY ${CMAKE_SOURCE_DIR} CALL _catkit_settle_google_benchmark)
