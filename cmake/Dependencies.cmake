# Every library comes from the system; nothing is downloaded.

# A parent project's own copy of a library comes first: two packages cannot define one target.
function(catkit_find_package name target)
  if(NOT TARGET ${target})
    find_package(${name} CONFIG REQUIRED)
  endif()
endfunction()

# For libraries that ship no CMake package.
function(catkit_find_library name header)
  find_path(CATKIT_${name}_INCLUDE_DIR ${header} REQUIRED)
  find_library(CATKIT_${name}_LIBRARY ${name} REQUIRED)
  add_library(system::${name} UNKNOWN IMPORTED)
  set_target_properties(system::${name} PROPERTIES
    IMPORTED_LOCATION ${CATKIT_${name}_LIBRARY} INTERFACE_INCLUDE_DIRECTORIES ${CATKIT_${name}_INCLUDE_DIR})
  set(${name}_INCLUDE_DIR ${CATKIT_${name}_INCLUDE_DIR} PARENT_SCOPE)
endfunction()

find_package(Threads REQUIRED)
catkit_find_package(fmt fmt::fmt)
catkit_find_package(tomlplusplus tomlplusplus::tomlplusplus)
catkit_find_package(nlohmann_json nlohmann_json::nlohmann_json)
catkit_find_library(pfm perfmon/pfmlib.h)
catkit_find_library(hwloc hwloc.h)

if(CATKIT_FULL)
  catkit_find_package(CLI11 CLI11::CLI11)
  catkit_find_package(Eigen3 Eigen3::Eigen)
  catkit_find_package(benchmark benchmark::benchmark)
  catkit_find_library(csv csv.h)
  catkit_find_library(simdjson simdjson.h)
  catkit_find_library(elf libelf.h)
  catkit_find_library(Zydis Zydis/Zydis.h)
endif()

# An fmt that the parent builds may be unfit to link into a shared library.
get_target_property(fmt_is_imported fmt::fmt IMPORTED)
set(CATKIT_FMT $<IF:$<BOOL:${fmt_is_imported}>,fmt::fmt,fmt::fmt-header-only>)
