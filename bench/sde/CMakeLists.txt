add_executable(sde-bench main.cpp)
target_link_libraries(sde-bench PRIVATE catkit::engine benchmark::benchmark ${CMAKE_DL_LIBS})
# The same code drives both libraries that have PAPI's calls, so it loads each by its path.
add_dependencies(sde-bench catkit-papi)
target_compile_definitions(sde-bench PRIVATE CATKIT_PAPI="$<TARGET_SONAME_FILE_NAME:catkit-papi>")
set_target_properties(sde-bench PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bench-bin)
