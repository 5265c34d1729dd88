# How a target gets its sources.

# Adds every .cpp file directly in the given folders. A unity build compiles each folder as one unit,
# so the heavy headers are parsed once per folder.
function(catkit_add_folders target)
  foreach(folder IN LISTS ARGN)
    file(GLOB sources CONFIGURE_DEPENDS ${folder}/*.cpp)
    cmake_path(GET folder FILENAME name)
    string(MAKE_C_IDENTIFIER "${name}" group)
    target_sources(${target} PRIVATE ${sources})
    set_source_files_properties(${sources} PROPERTIES UNITY_GROUP ${group})
  endforeach()
  set_target_properties(${target} PROPERTIES UNITY_BUILD_MODE GROUP)
endfunction()

# catkit_library(NAME SHARED|STATIC FOLDER...) makes catkit::NAME. Shared libraries are installed.
function(catkit_library name type)
  add_library(catkit-${name} ${type})
  add_library(catkit::${name} ALIAS catkit-${name})
  catkit_add_folders(catkit-${name} ${ARGN})
  target_compile_features(catkit-${name} PUBLIC cxx_std_20)
  target_include_directories(catkit-${name} PUBLIC
    $<BUILD_INTERFACE:${PROJECT_BINARY_DIR}/include> $<INSTALL_INTERFACE:${CATKIT_INCLUDEDIR}>)
  target_link_libraries(catkit-${name} PRIVATE $<BUILD_INTERFACE:${CATKIT_FMT}>)
  if(type STREQUAL "SHARED")
    set_target_properties(catkit-${name} PROPERTIES
      EXPORT_NAME ${name} SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR})
    install(TARGETS catkit-${name} EXPORT catkit LIBRARY DESTINATION ${CATKIT_LIBDIR})
    set_property(GLOBAL APPEND PROPERTY CATKIT_SHARED_LIBRARIES catkit-${name})
  endif()
endfunction()
