# Presets and recordings link no component, so that nothing in validate/ can open a counter.
catkit_library(presets SHARED presets formats)
target_link_libraries(catkit-presets PUBLIC catkit::base)

add_subdirectory(engine)
add_subdirectory(benchmark)
add_subdirectory(papi)

# The rest serves the commands alone.
if(NOT CATKIT_FULL)
  return()
endif()

catkit_library(export STATIC formats/export)
target_link_libraries(catkit-export PUBLIC catkit::presets PRIVATE nlohmann_json::nlohmann_json)

catkit_library(recording STATIC recording)
target_link_libraries(catkit-recording PUBLIC catkit::presets
  PRIVATE nlohmann_json::nlohmann_json system::csv system::simdjson)

catkit_library(kernel STATIC kernel)
target_link_libraries(catkit-kernel PUBLIC catkit::recording PRIVATE system::elf)
# It writes chains of millions of nodes, which would take most of a debug build's run.
set_source_files_properties(kernel/generators.cpp PROPERTIES COMPILE_OPTIONS $<$<CONFIG:Debug>:-O2>)

catkit_library(trace STATIC trace)
target_link_libraries(catkit-trace PUBLIC catkit::kernel PRIVATE system::Zydis)

catkit_library(run STATIC sandbox caches run)
target_link_libraries(catkit-run PUBLIC catkit::trace catkit::engine)

file(GLOB sources CONFIGURE_DEPENDS LIST_DIRECTORIES true sources/*)
list(FILTER sources EXCLUDE REGEX "\\.[a-z]+$")
catkit_library(sources STATIC sources ${sources})
target_link_libraries(catkit-sources PUBLIC catkit::run)

# What callgrind runs. It is never sanitized, since valgrind cannot run such a program.
find_path(CALLGRIND_INCLUDE_DIR valgrind/callgrind.h)
if(CALLGRIND_INCLUDE_DIR)
  add_executable(catkit-callgrind-host sources/callgrind/host/main.cpp)
  target_include_directories(catkit-callgrind-host PRIVATE ${PROJECT_BINARY_DIR}/include ${CALLGRIND_INCLUDE_DIR})
  target_compile_options(catkit-callgrind-host PRIVATE -fno-sanitize=all)
  target_link_options(catkit-callgrind-host PRIVATE -fno-sanitize=all -s)
  set_target_properties(catkit-callgrind-host PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_LIBRARY_OUTPUT_DIRECTORY})
  # Valgrind starts dozens of times in a run, and reading a shared libc's symbols is most of each start.
  include(CheckLinkerFlag)
  check_linker_flag(CXX -static CATKIT_LINKS_STATICALLY)
  if(CATKIT_LINKS_STATICALLY)
    target_link_options(catkit-callgrind-host PRIVATE -static)
    set_target_properties(catkit-callgrind-host PROPERTIES INSTALL_RPATH "")
  endif()
  install(TARGETS catkit-callgrind-host RUNTIME DESTINATION ${CATKIT_LIBDIR})
  add_dependencies(catkit-sources catkit-callgrind-host)
endif()
