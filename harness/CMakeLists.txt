# Presets and recordings link no component, so that nothing in validate/ can open a counter.
catkit_library(presets SHARED presets recording)
target_link_libraries(catkit-presets PUBLIC catkit::base PRIVATE nlohmann_json::nlohmann_json system::csv
  system::simdjson)

add_subdirectory(engine)
add_subdirectory(benchmark)
add_subdirectory(papi)

# The rest serves the commands alone.
if(NOT CATKIT_FULL)
  return()
endif()

catkit_library(kernel STATIC kernel)
target_link_libraries(catkit-kernel PUBLIC catkit::presets PRIVATE system::elf)

catkit_library(trace STATIC trace)
target_link_libraries(catkit-trace PUBLIC catkit::kernel PRIVATE system::Zydis)

catkit_library(run STATIC run gpu)
target_link_libraries(catkit-run PUBLIC catkit::trace catkit::engine)

# What callgrind runs. It is never sanitized, since valgrind cannot run such a program.
find_path(CALLGRIND_INCLUDE_DIR valgrind/callgrind.h)
if(CALLGRIND_INCLUDE_DIR)
  add_executable(catkit-callgrind-host run/callgrind_host/main.cpp)
  target_include_directories(catkit-callgrind-host PRIVATE ${PROJECT_BINARY_DIR}/include ${CALLGRIND_INCLUDE_DIR})
  target_compile_options(catkit-callgrind-host PRIVATE -fno-sanitize=all)
  target_link_options(catkit-callgrind-host PRIVATE -fno-sanitize=all -s)
  set_target_properties(catkit-callgrind-host PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_LIBRARY_OUTPUT_DIRECTORY})
  install(TARGETS catkit-callgrind-host RUNTIME DESTINATION lib)
  add_dependencies(catkit-run catkit-callgrind-host)
endif()
