add_executable(papi-pages project/pages.c)
target_link_libraries(papi-pages PRIVATE catkit::papi)

find_package(OpenMP REQUIRED)
add_executable(papi-host project/host.c)
target_link_libraries(papi-host PRIVATE catkit::papi OpenMP::OpenMP_C)

# Linked as PAPI's users link it.
set(prefix ${PROJECT_BINARY_DIR}/lib/catkit-papi)
add_library(papi-plugin MODULE project/plugin.c)
target_include_directories(papi-plugin PRIVATE ${prefix}/include)
target_link_directories(papi-plugin PRIVATE ${prefix}/lib)
target_link_libraries(papi-plugin PRIVATE -lsde)
add_dependencies(papi-plugin catkit-papi)
set_target_properties(papi-plugin PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/test-bin)

catkit_test(papi LINK catkit::papi catkit::presets
  RUNS papi-plugin papi-pages papi-host gpu-stand-in catkit-benchmark-preload)
target_compile_definitions(papi-tests PRIVATE CATKIT_CMAKE="${CMAKE_COMMAND}")
# One test installs all of harness/.
if(TARGET catkit-callgrind-host)
  add_dependencies(papi-tests catkit-callgrind-host)
endif()
