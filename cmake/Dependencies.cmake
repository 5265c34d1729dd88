# Every library comes from the system; nothing is downloaded.

find_package(Threads REQUIRED)
find_package(fmt REQUIRED)
find_package(tomlplusplus REQUIRED)
find_package(nlohmann_json REQUIRED)
find_package(CLI11 REQUIRED)
find_package(Eigen3 REQUIRED NO_MODULE)
find_package(benchmark REQUIRED)

# For libraries that ship no CMake package.
function(catkit_find_library name header)
  find_path(${name}_INCLUDE_DIR ${header} REQUIRED)
  find_library(${name}_LIBRARY ${name} REQUIRED)
  add_library(system::${name} UNKNOWN IMPORTED)
  set_target_properties(system::${name} PROPERTIES
    IMPORTED_LOCATION ${${name}_LIBRARY} INTERFACE_INCLUDE_DIRECTORIES ${${name}_INCLUDE_DIR})
endfunction()

catkit_find_library(pfm perfmon/pfmlib.h)
catkit_find_library(csv csv.h)
catkit_find_library(simdjson simdjson.h)
catkit_find_library(elf libelf.h)
catkit_find_library(hwloc hwloc.h)
catkit_find_library(Zydis Zydis/Zydis.h)
